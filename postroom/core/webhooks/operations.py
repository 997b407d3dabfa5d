"""The operations of this folder that the producer serves."""

from postroom.core.webhooks import subscriptions

OPERATIONS = (
    subscriptions.add_webhook,
    subscriptions.list_webhooks,
    subscriptions.remove_webhook,
    subscriptions.resume_webhook,
)
