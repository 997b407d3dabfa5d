# For selene: the globals that a script has in Redis, and FORMAT, which the linker defines.
base: lua51
globals:
  ARGV: {any: true}
  FORMAT: {property: read-only}
  cjson: {any: true}
  redis: {any: true}
  struct: {any: true}
  # selene expects only a string, and `refuse` raises a table.
  error: {any: true}
