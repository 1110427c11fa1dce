"""Headless Chromium, reading the daemon's page as a person would."""
import os

from .support import clean_environment, program, skip, wait_for

# Without these it calls Google's servers as it starts.
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-dev-shm-usage"]

# WebDriver's codes for these keys.
TAB, ENTER, CONTROL, RIGHT, DOWN = "\ue004", "\ue007", "\ue009", "\ue014", "\ue015"


class Browser:
    def __init__(self):
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            skip("python3-selenium is not installed; scripts/test installs it")
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        # Chromium refuses to start its sandbox as root.
        for flag in QUIET + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(
            options=options, service=Service(program("chromedriver"), env=clean_environment()))
        self.emulate()

    def emulate(self, width=1440, height=900, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, daemon, path="/"):
        self.visit(f"http://127.0.0.1:{daemon.port}{path}")

    def visit(self, url):
        """Returns once the page shows its first answer. From then on it refreshes by itself."""
        self.driver.get(url)
        wait_for(lambda: self.headline() != "Loading")

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        """The target is brought clear of the bar of filters first, as a person would."""
        target = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", target)
        target.click()
        self.settle()

    def settle(self):
        """Waits for the view that a click, a key or a button of the browser has asked for."""
        wait_for(lambda: not self.texts("main[aria-busy]"))

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(each => each.innerText ?? each.textContent)", selector)

    def headline(self):
        return self.texts("h1")[0]

    def problems(self):
        """Worst first, with those that are folded away."""
        return self.run("""
            return [...document.querySelectorAll("#problems .problem")].map(card => ({
                kind: card.dataset.kind,
                summary: card.querySelector(".summary").textContent,
                text: card.innerText || card.textContent,
                alloc_id: card.querySelector(".alloc")?.dataset.alloc ?? null,
                link: card.querySelector("a.alloc")?.href ?? null}))""")

    def failures(self):
        return self.texts("#failures tbody tr")

    def complaints(self):
        """What the console got since the last call, such as exceptions and breaches of the policy.

        Requests to the API that failed are left out, since tests stop daemons under open pages.
        """
        return [entry["message"] for entry in self.driver.get_log("browser")
                if not (entry["source"] == "network" and "/api/v1/" in entry["message"])]

    def close(self):
        try:
            complaints = self.complaints()
            assert not complaints, complaints
        finally:
            self.driver.quit()
