"""Real browsers, and the report's page in them."""

import os
import shutil
from contextlib import contextmanager
from importlib import resources

from playwright.sync_api import sync_playwright

from support.needs import need

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def launched(name):
    program = shutil.which(name)
    need(program, f"needs {name} on the PATH")
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(
                executable_path=program, args=QUIET.split(), chromium_sandbox=os.getuid() != 0
            )
        else:
            browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        yield browser
        browser.close()


@contextmanager
def opened(browser, file, query="", width=1280):
    """The page, once it is ready. It must raise no error, and ask for nothing from a network."""
    page = browser.new_page(viewport={"width": width, "height": 800})
    faults = []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto(f"{file.as_uri()}?{query}")
    page.wait_for_selector("body[data-ready]")
    yield page
    page.close()
    assert faults == []


def retype(page, field, text):
    page.press(field, "Control+a")
    page.keyboard.type(text)


def accessibility_faults(page):
    page.evaluate(resources.files("axe_playwright_python").joinpath("axe.min.js").read_text() + "; 0")
    return [(fault["id"], fault["nodes"][0]["html"]) for fault in page.evaluate("axe.run()")["violations"]]
