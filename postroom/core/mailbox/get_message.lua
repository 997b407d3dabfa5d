-- Reads one message. Arguments: id.

local scope = scope_of(authenticate())
return detailed_view(readable_seq(scope, args.id), scope)
