const BEST = "Probability best";

// The pick comes first, and then the likeliest to be best, unless the reader has chosen a column.
function showRanking(panel, rule, verdict) {
  const shares = verdict.shares.length ? { [BEST]: verdict.shares.map((share, index) => [verdict.percents[index], share]) } : {};
  const columns = { Strategy: panel.names.map((name) => [name, null]), ...shares, ...rule.columns };
  const sorted = view.get("sort") in columns ? view.get("sort") : null, sign = view.get("order") === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (!sorted) {
      const merit = (index) => [panel.names[index] === verdict.strategy, Math.floor(100 * (verdict.shares[index] ?? 0)), panel.accuracy[index][0]];
      return merit(b).map((value, place) => value - merit(a)[place]).find(Boolean) ?? 0;
    }
    const [[first, one], [second, other]] = [columns[sorted][a], columns[sorted][b]];
    return sign * (one === null && other === null ? first.localeCompare(second, "en", { numeric: true }) : (one ?? Infinity) - (other ?? Infinity));
  };
  const head = element("tr"), body = element("tbody");
  for (const [heading, cells] of Object.entries(columns)) {
    const cell = head.appendChild(element("th", "", cells.some(([, value]) => value !== null) ? "number" : ""));
    if (heading === sorted) cell.setAttribute("aria-sort", view.get("order") ?? "descending");
    cell.appendChild(element("button", heading)).onclick = () => {
      const rises = heading === sorted ? sign < 0 : heading !== BEST && !heading.startsWith("Accuracy");
      keep({ sort: heading, order: rises ? "ascending" : "descending" });
      showRanking(panel, rule, verdict);
      document.querySelector("#ranking-table [aria-sort] button").focus();
    };
  }
  for (const index of [...panel.names.keys()].sort(compare)) {
    const row = body.appendChild(element("tr", "", panel.names[index] === verdict.strategy ? "pick" : ""));
    Object.values(columns).forEach((cells, place) => row.append(element(place ? "td" : "th", cells[index][0], head.children[place].className)));
  }
  const top = element("thead");
  top.append(head);
  byId("ranking-table").replaceChildren(top, body);
}
