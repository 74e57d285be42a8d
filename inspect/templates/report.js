const [text, status, shown] = ["text", "status", "shown"].map((id) => document.getElementById(id));
const items = [...document.querySelectorAll("[data-status]")].map((node) => [node, node.textContent.toLowerCase()]);

function filter() {
  const words = text.value.toLowerCase().split(/\s+/);
  for (const [node, content] of items) {
    const wanted = !status.value || node.dataset.status === status.value;
    node.hidden = !(wanted && words.every((word) => content.includes(word)));
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = !group.querySelector("[data-status]:not([hidden])");
  }
  shown.value = `${items.filter(([node]) => !node.hidden).length} of ${items.length} shown`;
}

// Without scripts the page is whole and has no dead controls.
const controls = document.querySelector("search");
controls.hidden = items.length === 0;
controls.addEventListener("input", filter);
filter();
