"""A person at the console, in a real browser."""

import re
import uuid

import httpx2
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=20_000)

MARKUP = '"></title></textarea><img id="pwned" src=x><script>window.pwned=1</script>'
WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}


def form_session(agent):
    """With no browser: a client that is signed in, and the answer that signed it in."""
    http = httpx2.Client(base_url=agent.api.url, trust_env=False)
    csrf = re.search(r'name="csrf" value="(\w+)"', http.get("/login").text)[1]
    signed_in = http.post("/login", data={"csrf": csrf, "token": f" {agent.token}\n"})
    assert signed_in.status_code == 303
    return http, signed_in


class Tab:
    """A page with cookies of its own. It must load nothing from another host, and break no rule of its policy."""

    def __init__(self, browser, **options):
        self.page, self._complaints = browser.new_page(**{"viewport": WIDE} | options), []
        complain = self._complaints.append
        self.page.on("console", lambda line: "Content Security" in line.text and complain(line.text))
        self.page.on("pageerror", complain)
        self.page.on("request", lambda sent: httpx2.URL(sent.url).host == "127.0.0.1" or complain(sent.url))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()
        assert not self._complaints, self._complaints

    def __getattr__(self, name):
        return getattr(self.page, name)

    def leave(self):
        self.page.goto("about:blank")
        self.page.context.clear_cookies()
        complaints, self._complaints[:] = list(self._complaints), []
        assert not complaints, complaints

    def as_operator(self, api):
        """Signs in as a new human overseer, and gives its name."""
        self.api, name = api, f"boss-{uuid.uuid4().hex[:8]}"
        link = api.operator.ok("POST", "/console/links", {"name": name})["path"]
        assert self.page.request.get(api.url + link, max_redirects=0).status == 303
        return name

    def as_agent(self, agent):
        self.api = agent.api
        assert self.post("/login", token=agent.token).status == 303
        return self

    def open(self, path):
        self.page.goto(self.api.url + path)
        return self

    def post(self, path, **fields):
        """As a form of the console's own would, whether or not the page offers it."""
        csrf = re.search(r'name="csrf" value="(\w+)"', self.page.request.get(f"{self.api.url}/login").text())[
            1
        ]
        return self.page.request.post(self.api.url + path, form={"csrf": csrf, **fields}, max_redirects=0)

    def button(self, label, within="main"):
        return self.page.locator(within).get_by_role("button", name=label, exact=True)

    def press(self, label, within="main"):
        """Returns once the page that it leads to has loaded."""
        with self.page.expect_navigation():
            self.button(label, within).click()

    def confirm(self, label):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(f"{label}?")
        self.press(label)

    def follow(self, label, within="main"):
        with self.page.expect_navigation():
            self.page.locator(within).get_by_role("link", name=label).first.click()

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{re.escape(label)}\b(?! date| dates)")).first

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def lacks(self, selector):
        expect(self.page.locator(selector)).to_have_count(0)

    def shows_markup_as_text(self, selector="main"):
        self.shows(selector, MARKUP)
        self.lacks("#pwned, main img, main script, [href^='javascript']")

    def serious_faults(self):
        """What axe finds, wide and light and then narrow and dark, and whether the page is wider than the screen."""
        found = []
        for size, theme in ((WIDE, "light"), (PHONE, "dark")):
            self.page.set_viewport_size(size)
            self.page.emulate_media(color_scheme=theme)
            found += [
                (self.page.url, theme, fault["id"], fault["nodes"][0]["html"])
                for fault in Axe().run(self.page).response["violations"]
                if fault["impact"] in ("serious", "critical")
            ]
            if self.page.evaluate("document.documentElement.scrollWidth") > size["width"]:
                found.append((self.page.url, theme, "too wide"))
        self.page.set_viewport_size(WIDE)
        self.page.emulate_media(color_scheme="light")
        return found
