import { spawn } from "node:child_process"

// Runs one of Postroom's hooks. Gives its text, labelled as OpenCode labels its own reminders, or nothing.
function hook(event, session, { source, signal } = {}) {
  return new Promise((resolve) => {
    const limit = signal ? { signal } : { timeout: 10_000 }
    const child = spawn(COMMAND[0], [...COMMAND.slice(1), event, ...OPTIONS], {
      stdio: ["pipe", "pipe", "ignore"],
      ...limit,
    })
    let output = ""
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
    child.on("error", () => resolve(""))
    child.on("close", () => resolve(output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ session_id: session, hook_event_name: event, source }))
  })
    .then((output) => JSON.parse(output).context.replaceAll(/<(?=\/?system-reminder)/gi, "&lt;"))
    .then((text) => `<system-reminder>\n${text}\n</system-reminder>`)
    .catch(() => undefined)
}

export const Postroom = async ({ client }) => {
  const wakes = WAKES && !process.argv.slice(2).includes("run")
  // The top-level session that was prompted last. `due` is the source of a start hook that has yet to run.
  let current
  let watcher

  function stopWatching() {
    watcher?.abort()
    watcher = undefined
  }

  async function watch({ id, agent, model }) {
    if (!wakes || watcher) return
    const { signal } = (watcher = new AbortController())
    const text = await hook("wake", id, { signal })
    if (!signal.aborted) watcher = undefined
    if (!text) return
    const parts = [{ type: "text", text, synthetic: true }]
    const body = { agent, model, variant: model.variant, parts }
    const { error } = await client.session.promptAsync({ path: { id }, body }).catch((error) => ({ error }))
    // With no turn there is no next idle, at which a watcher would start.
    if (error) return watch({ id, agent, model })
    // The screen does not show a synthetic part.
    await client.tui.showToast({ body: { message: "Postroom: mail has come", variant: "info" } })
  }

  return {
    "chat.message": async (_, { message: { sessionID: id, agent, model } }) => {
      if (id !== current?.id) {
        if ((await client.session.get({ path: { id } })).data?.parentID) return
        current = { id, due: current ? "clear" : "startup" }
      }
      Object.assign(current, { agent, model })
      stopWatching()
    },

    // Runs before each request to the model. What it adds is not stored, so it is added each time.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const session = current
      const prompt = messages.findLast(({ info }) => info.role === "user")?.info
      if (!session || prompt?.sessionID !== session.id) return
      if (session.due) {
        const source = session.due
        session.due = undefined
        session.notice = { at: prompt.id, text: await hook("session-start", session.id, { source }) }
      }
      const { at, text } = session.notice ?? {}
      if (text) messages.find(({ info }) => info.id === at)?.parts.push({ type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ sessionID }, result) => {
      const text = result && sessionID === current?.id && (await hook("tool", sessionID))
      if (!text) return
      // An MCP tool's result is still in MCP's form.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text })
      else result.output += `\n\n${text}`
    },

    event: async ({ event: { type, properties } }) => {
      if (!current || properties?.sessionID !== current.id) return
      if (type === "session.compacted") current.due = "compact"
      else if (type === "session.status" && properties.status.type === "idle") watch(current).catch(() => {})
      else if (type === "session.status" || type === "session.deleted") stopWatching()
    },

    dispose: async () => stopWatching(),
  }
}
