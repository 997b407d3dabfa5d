"""A producer without its shortcut: a send takes its FastAPI route, like every other request."""

import runpy

if __name__ == "__main__":
    import producer.app

    producer.app.Shortcut = lambda app, services: app
    runpy.run_module("producer", run_name="__main__")
