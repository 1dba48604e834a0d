//! The site in headless Chromium, driven over the DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::site;

const FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    /// Events that came while a reply was awaited.
    events: Vec<Value>,
    session: Value,
    next_id: u32,
}

impl Browser {
    fn start(program: &Path, profile: &Path) -> Browser {
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        // Chromium wants the pipe on descriptors 3 and 4, and as root it starts only without its sandbox.
        let mut child = Command::new("sh")
            .args(["-c", "exec \"$0\" \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1"])
            .arg(program)
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Browser { child, replies, events: Vec::new(), session: json!(""), next_id: 0 };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        browser.session =
            browser.call(
                "Target.attachToTarget",
                json!({"targetId": tab["targetId"], "flatten": true}),
            )["sessionId"]
                .take();
        browser.call("Page.enable", json!({}));
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium has exited");
        serde_json::from_slice(&message).unwrap()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        let request = json!({"id": self.next_id, "method": method, "params": params, "sessionId": self.session});
        write!(self.child.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.next_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].take()
    }

    /// Waits until a page other than the one that `act` starts on has loaded.
    fn leave_page(&mut self, act: impl FnOnce(&mut Browser)) {
        let before = self.evaluate("location.href");
        self.events.clear();
        act(self);
        loop {
            let event = self.events.pop().unwrap_or_else(|| self.receive());
            if event["method"] == "Page.loadEventFired" && self.evaluate("location.href") != before
            {
                return;
            }
        }
    }

    fn press(&mut self, key: &str, code: u32) {
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code}),
            );
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Closing the pipe tells Chromium to exit.
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

fn find_chromium() -> Option<PathBuf> {
    let folders = std::env::split_paths(&std::env::var_os("PATH")?).collect::<Vec<_>>();
    let candidates = folders
        .iter()
        .flat_map(|folder| ["chromium", "chromium-browser"].map(|name| folder.join(name)));
    candidates.into_iter().find(|path| path.is_file())
}

#[test]
fn searching_for_ldtram_opens_its_page() {
    let Some(program) = find_chromium() else {
        // The test harness hides what `eprintln!` writes.
        return writeln!(std::io::stderr(), "skipped the browser test: chromium is not on PATH")
            .unwrap();
    };
    let url = format!("file://{}/nvidia/targets/sm_90a.html", site().display());
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Browser::start(&program, profile.path());
    browser.leave_page(|browser| drop(browser.call("Page.navigate", json!({"url": url}))));

    let listed = "[...document.querySelectorAll('#mnemonics a')].map((link) => link.text)";
    assert!(browser.evaluate(listed).as_array().unwrap().len() > 100);
    browser.call("Input.insertText", json!({"text": "ldtram"}));
    assert_eq!(browser.evaluate(listed), json!(["LDTRAM"]));

    browser.leave_page(|browser| browser.press("Enter", 13));
    assert_eq!(browser.evaluate("document.querySelector('h1').textContent"), "LDTRAM");
    let shown_targets = "[...document.querySelectorAll('section:not([hidden]) .chips')].map((chips) => chips.textContent.includes('sm_90a'))";
    let shown = browser.evaluate(shown_targets);
    assert!(
        shown[0] == true && shown.as_array().unwrap().iter().all(|has_target| has_target == true),
        "{shown}"
    );

    // Pointing at the uniform register lights bits 29:24.
    let operand = "[...document.querySelectorAll('section:not([hidden]) h2 b')].find((b) => b.textContent == 'UR')";
    let place = browser.evaluate(&format!(
        "{operand}.scrollIntoView(); {operand}.getBoundingClientRect().toJSON()"
    ));
    let inside = |edge: &str| place[edge].as_f64().unwrap() + 5.0;
    browser.call(
        "Input.dispatchMouseEvent",
        json!({"type": "mouseMoved", "x": inside("x"), "y": inside("y")}),
    );
    let lit = browser.evaluate("[...document.querySelectorAll('.bits .lit')].map((box) => `${box.dataset.h}:${box.dataset.l}`)");
    assert_eq!(lit, json!(["29:24"]));
}
