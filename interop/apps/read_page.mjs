// Opens a report in Chromium, applies each [text, status] filter, and prints what a person would see.
import { chromium } from "playwright-core";

const [executablePath, url, filters] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage();
  const incidents = [];
  page.on("pageerror", (error) => incidents.push(error.message));
  page.on("console", (message) => incidents.push(message.text()));
  page.on("request", (request) => request.url() === url || incidents.push(request.url()));
  await page.goto(url);

  const seen = {
    text: await page.innerText("body"),
    marked: await page.locator("mark").allTextContents(),
    cells: await page.locator("td.cell").count(),
    active: await page
      .locator('script, img, a:not(dd.clause > a[href^="https://"], [href^="#message-"]), iframe, [onerror]')
      .evaluateAll((all) => all.map((n) => n.localName)),
    views: [],
  };
  for (const [text, status] of JSON.parse(filters)) {
    await page.fill("#text", text);
    await page.selectOption("#status", status);
    const visible = page.locator("[data-status]:visible");
    seen.views.push(await visible.evaluateAll((all) => all.map((n) => ({ status: n.dataset.status, text: n.innerText }))));
  }
  console.log(JSON.stringify({ ...seen, incidents }));
} finally {
  await browser.close();
}
