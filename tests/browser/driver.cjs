// A person's browser, for the tests. Each line of input is `[action, ...arguments]` in JSON, and gets
// one line back: `{"value": …}` or `{"error": "…"}`. It ends when its input does.

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const path = require("node:path");
const readline = require("node:readline");

const axe = require("axe-core");
const { chromium } = require("playwright-core");

/** The name under which the phone reaches the proxy. It resolves to loopback, in this browser only. */
const PHONE_NAME = "laptop.example.test";
const PATIENCE_MS = 90_000;

function findChromium() {
  const places = (process.env["PATH"] ?? "").split(path.delimiter);
  const found = places.map((place) => path.join(place, "chromium")).find(fs.existsSync);
  if (!found) throw new Error("chromium is not on PATH; run .ci/install-browser");
  return found;
}

/** @param {http.Server} server @returns {Promise<number>} */
function listen(server) {
  return new Promise((resolve) =>
    server.listen(0, "127.0.0.1", () =>
      resolve(/** @type {import("node:net").AddressInfo} */ (server.address()).port),
    ),
  );
}

/** An HTTPS proxy, as the person would run. @param {() => number} target */
function startProxy(target) {
  const options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout - -days 1";
  const pem = execFileSync(
    "openssl",
    ["req", ...options.split(" "), "-subj", `/CN=${PHONE_NAME}`],
    {
      stdio: "pipe",
    },
  );
  const proxy = https.createServer({ key: pem, cert: pem }, (request, response) => {
    const { method, url, headers } = request;
    const onward = { host: "127.0.0.1", port: target(), method, path: url, headers };
    const forwarded = http.request(onward, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    request.pipe(forwarded.on("error", () => response.writeHead(502).end()));
  });
  return listen(proxy);
}

async function main() {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--ignore-certificate-errors",
      `--host-resolver-rules=MAP ${PHONE_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost`,
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: "en-GB" });
  page.setDefaultTimeout(PATIENCE_MS);

  /** @type {Promise<string>[]} */
  const received = [];
  /** @type {string[]} */
  const faults = [];
  page.on("response", (response) => {
    const body = response.text().catch(() => "");
    if (response.url().includes("/api/")) received.push(body.then((b) => `${response.url()} ${b}`));
  });
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
  });

  const session = await page.context().newCDPSession(page);
  await session.send("WebAuthn.enable");
  const { authenticatorId } = await session.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });
  let forwardTo = 0;
  /** @type {(value: unknown) => void} */
  let answer = () => {};
  const answered = new Promise((resolve) => (answer = resolve));

  /** Waits until the page takes input, and has nothing under way. */
  const calm = () => page.locator(".settling, [aria-busy]").first().waitFor({ state: "detached" });

  /** @type {Record<string, (...given: any[]) => Promise<unknown>>} */
  const actions = {
    proxy: async () => `https://${PHONE_NAME}:${await startProxy(() => forwardTo)}`,
    forward: async (port) => void (forwardTo = port),
    visit: async (url) => void (await page.goto(url)),
    calm,
    async click(selector) {
      await page.locator(selector).waitFor();
      await calm();
      await page.locator(selector).click();
      await calm();
    },
    async dblclick(selector) {
      await calm();
      await page.locator(selector).dblclick();
      await calm();
    },
    key: (key) => page.keyboard.press(key),
    select: (selector, value) => page.locator(selector).selectOption(value),
    resize: (width, height) => page.setViewportSize({ width, height }),
    offline: (isOffline) => page.context().setOffline(isOffline),
    /** Leaves the page's requests to this route unanswered until `answer`. */
    delay: async (name) =>
      void (await page.route(`**/api/${name}`, (route) => answered.then(() => route.continue()))),
    answer: async () => answer(undefined),
    fill: (selector, text) => page.locator(selector).fill(text),
    type: (text) => page.keyboard.type(text),
    text: (selector) => page.locator(selector).innerText(),
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    evaluate: (script) => page.evaluate(script),
    received: async () => (await Promise.all(received)).join("\n"),
    misbehave: (bits) =>
      session.send("WebAuthn.setResponseOverrideBits", { authenticatorId, ...bits }),

    /** What is wrong with the view, in either theme, on a desk and on a phone. */
    async inspect(name, folder) {
      await calm();
      await page.evaluate(axe.source);
      const found = [];
      for (const width of [360, 1280]) {
        for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
          await page.setViewportSize({ width, height: 800 });
          await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
          const view = `${name}-${width}-${colorScheme}`;
          /** @type {axe.AxeResults} */
          const { violations, passes } = await page.evaluate("axe.run({preload: false})");
          if (passes.length === 0) found.push(`${view}: axe checked nothing`);
          for (const { id, impact, nodes } of violations) {
            const isSerious = impact === "serious" || impact === "critical";
            if (isSerious) found.push(`${view}: ${id} at ${nodes.map((node) => node.target)}`);
          }
          await page.evaluate("scrollTo(0, 0)");
          const tooWide = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
          if (tooWide) found.push(`${view}: it scrolls sideways`);
          if (folder)
            await page.screenshot({
              path: `${folder}/${view}.png`,
              fullPage: true,
              caret: "initial",
            });
        }
      }
      return found;
    },
  };

  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...given] = JSON.parse(line);
    try {
      const action = actions[name];
      if (!action) throw new Error(`there is no action ${name}`);
      const value = (await action(...given)) ?? null;
      if (faults.length > 0) throw new Error(`the page failed: ${faults.join("; ")}`);
      console.log(JSON.stringify({ value }));
    } catch (error) {
      const text = await page.locator("body").innerText();
      console.log(JSON.stringify({ error: `${error}\n${faults.join("\n")}\nIn view:\n${text}` }));
    }
  }
  await browser.close();
  process.exit(0);
}

main();
