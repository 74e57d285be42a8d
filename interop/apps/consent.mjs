// The person of a login: signs in on oidc-provider's pages in Chromium, consents, and writes down the last page.
import { renameSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [executablePath, output, url] = process.argv.slice(2);
// The pages ask for a web font, which must not be looked up.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage();
  await page.goto(url);
  await page.fill("[name=login]", "tester");
  await page.fill("[name=password]", "anything");
  await page.click("[type=submit]");
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL("**/callback?*");
  writeFileSync(`${output}.part`, await page.innerText("body"));
  renameSync(`${output}.part`, output);
} finally {
  await browser.close();
}
