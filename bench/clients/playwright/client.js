// `client.js CHROMIUM URL ROUNDS` drives a page as an agent would, and prints its cost as JSON.
import assert from "node:assert";
import { chromium } from "playwright-core";

const [executablePath, url, rounds] = process.argv.slice(2);
const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });

const steps = [];
for (let round = 0; round < Number(rounds); round++) {
  const start = performance.now();
  await page.goto(`${url}?${round}`);
  const navigated = performance.now();
  const tree = await page.ariaSnapshot({ mode: "ai" });
  const read = performance.now();
  const [, button] = tree.match(/button "Finish" \[ref=(\w+)\]/);
  await page.locator(`aria-ref=${button}`).click();
  const clicked = performance.now();
  await page.screenshot();
  steps.push([navigated - start, read - navigated, clicked - read, performance.now() - clicked]);
  assert(tree.includes("Item 1") && (await page.title()) === "Finished");
}

const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
console.log(JSON.stringify([steps, userCPUTime + systemCPUTime, maxRSS]));
await browser.close();
