const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const compare = new Intl.Collator("en", { numeric: true }).compare;
const plain = (text) => text.normalize("NFKC").toLowerCase();

function sortTable(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => {
    const text = row.cells[heading.cellIndex].textContent.trim();
    return { row, text, value: text === "" ? NaN : Number(text.replaceAll(",", "")) };
  });
  const blank = (one) => one.text === "" || one.text === "\u2013";
  keyed.sort((a, b) => blank(a) - blank(b) || sign * (a.value - b.value || compare(a.text, b.text)));
  for (const { row } of keyed) body.append(row);
}

for (const heading of all("table.sortable th")) {
  heading.tabIndex = 0;
  heading.onclick = () => sortTable(heading);
  heading.onkeydown = (event) => event.key === "Enter" && sortTable(heading);
}

for (const box of all("input[type=search]")) {
  box.oninput = () => {
    const wanted = plain(box.value.trim());
    for (const item of all("[data-files]", box.closest("section"))) {
      item.hidden = !plain(`${item.textContent}\n${item.dataset.files}`).includes(wanted);
    }
  };
}

for (const choice of all("select")) {
  const items = all(".item", choice.closest("section"));
  choice.onchange = () => {
    const orders = { worst: items, best: items.toReversed(), name: items.toSorted((a, b) => compare(a.dataset.id, b.dataset.id)) };
    items[0].parentElement.append(...orders[choice.value]);
  };
}

const large = document.querySelector("dialog");
large.onclick = () => large.close();
for (const picture of all("figure img")) {
  picture.tabIndex = 0;
  picture.onclick = () => {
    large.replaceChildren(picture.cloneNode(), picture.closest("figure").querySelector("figcaption").cloneNode(true));
    large.showModal();
  };
  picture.onkeydown = (event) => event.key === "Enter" && picture.click();
}

for (const plot of all("img.plot")) {
  const download = `${plot.alt.replace(/\W+/g, "-").toLowerCase()}.svg`;
  plot.after(Object.assign(document.createElement("a"), { href: plot.src, download, textContent: "Save as SVG", className: "note" }));
}

addEventListener("beforeprint", () => {
  for (const details of all("details")) details.open = true;
});
