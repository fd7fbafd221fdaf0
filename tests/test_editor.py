"""The editor in real Chromium, under both of its hosts, and the server's guards."""

import base64
import http.client
import io
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import numpy as np
import psutil
import pytest
from PIL import Image
from PIL.ExifTags import Base
from playwright.sync_api import expect, sync_playwright

import reflectfast as rf
from reflectfast.masks import scale_mask
from reflectfast.photo.files import read_rgb

WINDOW = Path(__file__).parent.parent / "data/window.jpg"
PATIENCE = 90  # seconds, for a busy machine
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("REFLECTFAST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs chromium on the PATH, or REFLECTFAST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def folder(tmp_path):
    "Holds a.jpg, which is larger than the preview and has metadata."
    exif = Image.Exif()
    exif[Base.Artist] = "Ada"
    (folder := tmp_path / "photos").mkdir()
    Image.open(WINDOW).resize((1800, 1200)).save(folder / "a.jpg", exif=exif)
    return folder


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(path):
    with running("reflectfast", "edit", path, "--no-browser", stdout=subprocess.PIPE) as process:
        yield re.search(r"http\S+", process.stdout.readline())[0]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Hand:
    "Uses the editor on a page. Places are shares of the canvas's width and height."

    def __init__(self, page):
        self.page, self.root = page, page.locator(".rf-editor")
        self.canvas, self.status = self.root.locator("canvas"), self.root.get_by_role("status")

    def settle(self):
        expect(self.root).to_have_attribute("aria-busy", "false")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()
            self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def spot(self, x, y):
        box = self.canvas.bounding_box()
        return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}

    def drag(self, start, end):
        self.page.mouse.move(**self.spot(*start))
        self.page.mouse.down()
        self.page.mouse.move(**self.spot(*end), steps=3)
        self.page.mouse.up()
        self.page.mouse.move(0, 0)
        self.settle()

    def picture(self):
        self.settle()
        address = self.canvas.evaluate("async canvas => (await new Promise(requestAnimationFrame), canvas.toDataURL())")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB"))


@contextmanager
def visiting(browser, address, **options):
    "A hand on the page at `address`. The page may ask no other host for anything, nor raise an error."
    with browser.new_context(**{"viewport": {"width": 1200, "height": 800}} | options) as context:
        page, strays, errors = context.new_page(), [], []
        context.set_default_timeout(1000 * PATIENCE)
        context.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (strays.append(route.request.url), route.abort())
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield Hand(page)
        assert not strays and not errors


@contextmanager
def in_a_browser(browser, folder):
    with served(folder / "a.jpg") as address, visiting(browser, address) as hand:
        yield hand


@contextmanager
def in_jupyter(browser, folder):
    cell = nbformat.v4.new_code_cell("import reflectfast as rf; rf.edit('a.jpg')")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), folder / "edit.ipynb")
    home, token = folder.parent / "jupyter", secrets.token_hex()
    private = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"]
    options += ["--LabApp.extension_manager=readonly"]  # with the setting below, JupyterLab itself stays offline
    (settings := home / "CONFIG/lab/user-settings/@jupyterlab/apputils-extension").mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
    with running("jupyterlab", *options, cwd=folder, env=os.environ | private, stderr=subprocess.DEVNULL) as lab:
        port = until(lambda: listening(lab))[0].port
        with visiting(browser, f"http://127.0.0.1:{port}/doc/tree/edit.ipynb?token={token}") as hand:
            expect(hand.page.get_by_role("button", name="| Idle")).to_be_visible()
            hand.page.locator(".jp-Cell .cm-content").click()
            hand.page.keyboard.press("Control+Enter")
            hand.settle()
            hand.root.scroll_into_view_if_needed()
            yield hand
            expect(hand.page.locator(".jp-Cell")).to_have_count(1)  # no key reached the notebook


def listening(process):
    return [link.laddr for link in psutil.Process(process.pid).net_connections() if link.status == "LISTEN"]


@pytest.mark.parametrize("host", [in_a_browser, in_jupyter])
def test_paint_undo_and_save(browser, folder, host, cli):
    with host(browser, folder) as hand:
        hand.click("Marks")  # hidden, so that only the result can change the picture
        hand.root.get_by_role("slider", name="Before and after").press("Home")
        start = hand.picture()
        hand.drag((0.4, 0.3), (0.7, 0.4))
        painted = hand.picture()
        assert not np.array_equal(painted, start)
        hand.press("k")
        hand.drag((0.4, 0.6), (0.6, 0.7))
        assert not np.array_equal(hand.picture(), painted)
        hand.press("Control+z")
        assert np.array_equal(hand.picture(), painted)
        hand.click("Undo")
        assert np.array_equal(hand.picture(), start)

        hand.click("Save…", "Save")
        assert cli("remove", folder / "a.jpg", "-o", "plain.jpg")[0] == 0
        assert (folder / "a-clean.jpg").read_bytes() == Path("plain.jpg").read_bytes()

        for tool, ends in {
            "r": [(0.4, 0.3), (0.7, 0.4)],
            "k": [(0.4, 0.6), (0.6, 0.7)],
            "b": [(0.3, 0.1), (0.8, 0.8)],
        }.items():
            hand.press(tool)
            hand.drag(*ends)
        hand.root.get_by_label("Strength").fill("80")
        hand.click("Save…")
        hand.root.get_by_label("Save the marks too").check()
        hand.click("Save")
        expect(hand.root.get_by_role("alert")).to_contain_text("Already there: a-clean.jpg")
        assert (folder / "a-clean.jpg").read_bytes() == Path("plain.jpg").read_bytes()
        hand.click("Replace")
        command = shlex.split(hand.status.text_content().split("reflectfast ")[-1])

        Image.open(WINDOW).resize((1500, 1000)).save("other.png", compress_level=0)  # arrives in two pieces
        hand.root.locator("[type=file]").set_input_files("other.png")
        expect(hand.root).to_contain_text("2 of 2")
        hand.click("Save…", "Save")
        assert np.array_equal(read_rgb(folder / "other-clean.png"), rf.remove("other.png").background)

    assert {"--reflection-marks", "--background-marks", "--mask", "0.8"} <= set(command)
    assert cli(*command, "-o", "again.jpg")[0] == 0
    assert Path("plain.jpg").read_bytes() != (folder / "a-clean.jpg").read_bytes() == Path("again.jpg").read_bytes()
    with Image.open(folder / "a-clean.jpg") as saved:
        assert saved.size == (1800, 1200) and saved.getexif()[Base.Artist] == "Ada"


def test_views_strength_zoom_and_method(browser, folder):
    with in_a_browser(browser, folder) as hand:
        wipe = hand.root.get_by_role("slider", name="Before and after")
        wipe.press("End")
        before = hand.picture()
        wipe.drag_to(hand.canvas, target_position={"x": 1, "y": 100})
        pictures = [before, hand.picture()]
        for view in ("Found", "Removed"):
            hand.click(view)
            pictures.append(hand.picture())
        assert len({picture.tobytes() for picture in pictures}) == 4
        hand.click("Result")
        hand.root.get_by_label("Strength").fill("0")
        assert np.array_equal(hand.picture(), before)
        hand.root.get_by_label("Strength").fill("100")

        hand.click("100%")
        zoomed = hand.picture()
        top, left = (1200 - zoomed.shape[0]) // 2, (1800 - zoomed.shape[1]) // 2
        expected = rf.remove(folder / "a.jpg").background[top : top + zoomed.shape[0], left : left + zoomed.shape[1]]
        assert np.array_equal(zoomed, expected)
        hand.press("h")
        hand.drag((0.5, 0.5), (0.625, 0.5))
        assert np.array_equal(hand.picture()[:, 150:], zoomed[:, :-150])
        zoomed = hand.picture()

        hand.root.get_by_label("Method").select_option("li-brown")
        assert not np.array_equal(hand.picture(), zoomed)
        expect(hand.button("Keep")).to_be_disabled()
        expect(hand.status).to_contain_text("cannot use the brushes")


def test_touch_and_keyboard_paint_and_erase(browser, folder):
    tablet = {"viewport": {"width": 820, "height": 1100}, "has_touch": True}
    with served(folder) as address, visiting(browser, address, **tablet) as hand:
        hand.settle()
        screen = hand.page.context.new_cdp_session(hand.page)
        for kind, places in [("Start", [(0.1, 0.4)]), ("Move", [(0.3, 0.4)]), ("End", [])]:
            points = [hand.spot(*place) for place in places]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        expect(hand.button("Undo")).to_be_enabled()
        hand.press("k", "Space", *["Shift+ArrowRight"] * 4, "Space", "e", "[", "Space", "Space")
        hand.page.reload()  # loses nothing
        hand.settle()
        hand.press("Control+s", "Tab", "Space", "Enter")
    reflection, keep = (
        read_rgb(folder / f"a-clean-{kind}-marks.png")[..., 0] > 0 for kind in ("reflection", "background")
    )
    reflection, keep = (scale_mask(marks, 1067, 1600) for marks in (reflection, keep))  # whatever the preview's size
    assert reflection[:, 150:450].any(axis=0).all() and not reflection[:, 600:].any()
    assert keep[533, 800:1100].all() and not keep[533, 1200] and not keep[:, :700].any()


def test_a_folder_with_a_bad_file(browser, folder):
    markup = "b<img src=x onerror=alert(1)>.jpg"
    (folder / markup).write_text("no photo")
    with served(folder) as address, visiting(browser, address) as hand:
        first = hand.picture()
        hand.click("Next photo")
        expect(hand.status).to_contain_text(f"{markup}: is damaged")
        assert hand.root.locator("b").text_content() == markup and not hand.root.locator("img").count()
        hand.click("Previous photo")
        hand.root.locator("[type=file]").set_input_files(folder / markup)
        expect(hand.status).to_contain_text("is damaged")
        assert np.array_equal(hand.picture(), first)


def test_the_server_keeps_to_its_user_and_its_photo(folder, tmp_path):
    shutil.copy(WINDOW, folder / "other.jpg")
    launched = tmp_path / "launched"
    note = shlex.join([sys.executable, "-c", "import sys; open(sys.argv[1], 'w').write(sys.argv[2])", str(launched)])
    options = {"stdout": subprocess.PIPE, "env": os.environ | {"BROWSER": f"{note} %s"}}
    with running("reflectfast", "edit", folder / "a.jpg", **options) as server:
        address = urlsplit(re.search(r"http\S+", server.stdout.readline())[0])

        def ask(path, body=None, **headers):
            link = http.client.HTTPConnection(address.netloc, timeout=PATIENCE)
            link.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            with link.getresponse() as response:
                return response.status, response.read()

        assert listening(server) == [("127.0.0.1", address.port)]
        assert ask(address.path)[0] == 200
        assert (
            ask("/")[0]
            == ask("/wrong/request", {"do": "show"})[0]
            == ask(address.path, Host="elsewhere.test")[0]
            == 403
        )
        for name in ("other.jpg", "../other.jpg", folder / "other.jpg", "../serving.py"):
            assert ask(f"{address.path}{name}")[0] == 404
        assert "no such photo" in json.loads(ask(f"{address.path}request", {"do": "show", "number": 1})[1])["error"]
        ticket = urlsplit(until(lambda: launched.exists() and launched.read_text())).path
        assert [ask(ticket)[0], ask(ticket)[0]] == [302, 403]
        server.send_signal(signal.SIGINT)
        assert server.wait(PATIENCE) == 0


def test_cleaning_a_photo_imports_nothing_of_the_editor():
    code = f"import sys, reflectfast as rf; rf.remove({str(WINDOW)!r}); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "reflectfast.masks" in modules and not modules & {"anywidget", "ipywidgets", "tornado", "reflectfast.editor"}
