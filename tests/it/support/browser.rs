//! One page in headless Chromium, driven over the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use serde_json::{Value, json};

use super::process::{contained, end};
use super::{DEADLINE, Scratch, wait_until};

/// Chromium reads commands from descriptor 3 and answers on 4. As root it needs `--no-sandbox`.
const LAUNCH: &str = "exec chromium --headless --remote-debugging-pipe --no-sandbox --no-zygote \
    --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync --disable-quic --no-proxy-server --window-size=1200,900 --hide-scrollbars \
    --ignore-certificate-errors \
    '--host-resolver-rules=MAP mail.example.org 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=\"$HOME/profile\" \
    3<&0 4>&1 </dev/null >/dev/null";

const AXE: &str = "/var/cache/phishd-test/node/node_modules/axe-core/axe.min.js";

pub struct Browser {
    child: Child,
    answers: Receiver<Value>,
    events: Vec<Value>,
    calls: u64,
    session: Option<Value>,
    scratch: Scratch,
}

impl Browser {
    /// Loads an `http://127.0.0.1` or `file://` address.
    pub fn open(url: &str) -> Self {
        let scratch = Scratch::new();
        let mut command = contained("sh");
        command.args(["-c", LAUNCH]).env("HOME", scratch.path()).env("TMPDIR", scratch.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (sender, answers) = channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        thread::spawn(move || {
            let messages =
                output.split(0).map_while(|text| serde_json::from_slice(&text.ok()?).ok());
            messages.map(|message| sender.send(message)).all(|sent| sent.is_ok())
        });
        let mut browser = Self { child, answers, events: vec![], calls: 0, session: None, scratch };

        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.go(url);
        browser
    }

    pub fn go(&mut self, url: &str) {
        self.leave(|browser| {
            let navigation = browser.call("Page.navigate", json!({"url": url}));
            assert!(navigation["errorText"].is_null(), "{url}: {navigation}");
        });
    }

    /// Follows the first link or button whose text starts with `text`.
    #[track_caller]
    pub fn click(&mut self, text: &str) {
        let all = "[...document.querySelectorAll('a, button')]";
        let find = format!("{all}.find(own => own.innerText.startsWith({text:?}))");
        assert_eq!(self.eval(&format!("!!{find}")), true, "no {text:?} in:\n{}", self.text());
        self.leave(|browser| drop(browser.eval(&format!("{find}.click()"))));
    }

    /// Presses a key that leads to another page.
    pub fn press(&mut self, key: char) {
        self.leave(|browser| {
            drop(browser.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key})))
        });
    }

    pub fn fill(&mut self, name: &str, value: &str) {
        self.eval(&format!("document.querySelector('input[name={name}]').value = {value:?}"));
    }

    /// Waits for the page that `action` leads to, and for any that this one says to wait for.
    fn leave(&mut self, action: impl FnOnce(&mut Self)) {
        self.eval("window.isOld = true");
        action(self);
        let is_new = "!window.isOld && document.readyState == 'complete' \
            && performance.getEntriesByType('navigation')[0].responseStatus != 202";
        // A call that meets the change of page fails.
        wait_until("the next page", || {
            self.ask("Runtime.evaluate", json!({"expression": is_new}))["result"]["result"]["value"]
                == true
        });
    }

    pub fn become_a_dark_phone(&mut self) {
        let screen = json!({"width": 375, "height": 740, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}),
        );
    }

    pub fn cookies(&mut self) -> Vec<Value> {
        self.call("Network.getCookies", json!({}))["cookies"].as_array().unwrap().clone()
    }

    /// What axe-core finds serious or critical on this page.
    pub fn violations(&mut self) -> Vec<String> {
        self.eval(&(std::fs::read_to_string(AXE).expect("axe-core is not installed") + ";0"));
        let found = "axe.run({ resultTypes: ['violations'] }).then(all => all.violations
            .filter(own => ['serious', 'critical'].includes(own.impact))
            .map(own => `${own.id}: ${own.nodes[0].html} ${own.nodes[0].failureSummary}`))";
        serde_json::from_value(self.eval(found)).unwrap()
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut message = self.ask(method, parameters);
        assert!(message["error"].is_null(), "{method}: {message}");
        message["result"].take()
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let message = self.answers.recv_timeout(DEADLINE).expect("no word from Chromium");
            if message["id"] == self.calls {
                return message;
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression in the page.
    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let call = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", call);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text that a reader sees.
    pub fn text(&mut self) -> String {
        self.eval("document.body.innerText").as_str().unwrap().to_owned()
    }

    fn events(&self, method: &str) -> impl Iterator<Item = &Value> {
        let matching = self.events.iter().filter(move |event| event["method"] == method);
        matching.map(|event| &event["params"])
    }

    /// Script errors, and loads that failed or were blocked, but for the browser's own icon request.
    pub fn problems(&self) -> Vec<String> {
        let logged = self.events("Log.entryAdded").filter(|log| log["entry"]["level"] == "error");
        let problems = logged.chain(self.events("Runtime.exceptionThrown")).map(Value::to_string);
        problems.filter(|problem| !problem.contains("/favicon.ico")).collect()
    }

    /// Every address that the page asked for, its own first.
    pub fn requests(&self) -> Vec<String> {
        let requests = self.events("Network.requestWillBeSent");
        let urls = requests.filter_map(|event| event["request"]["url"].as_str());
        urls.filter(|url| !url.ends_with("/favicon.ico")).map(str::to_owned).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        end(&mut self.child);
    }
}
