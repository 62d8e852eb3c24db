// The table of all strategies, ranked for the goal.
const NAME = "Strategy";
const CHANCE_OF_BEST = "Chance it is best";

// Why the strategy at this place misses the goal; "" if it does not.
function missOf(panel, goal, place) {
  const { kind, value, scale } = goal;
  if (panel.too_slow[place] && place !== scale.baseline) return "too slow";
  if (kind === "budget" && goal.view.costs[place] > value * (1 + 1e-12)) return "over the budget";
  if (kind === "target" && panel.accuracy[place][0] < value - 1e-9) return "below the target";
  if (kind === "margin" && scale.margins && place !== scale.baseline) {
    if (scale.margins[place] === null) return "not surely cheaper";
    if (scale.margins[place] > value) return "not shown to be as good";
  }
  return "";
}

function meritOf(panel, goal, place) {
  const accuracy = panel.accuracy[place][0];
  const cost = goal.view.costs[place];
  if (goal.kind === "worth") return goal.value * accuracy - cost;
  const wantsCheapest = goal.kind === "target" || goal.kind === "margin";
  return wantsCheapest && !missOf(panel, goal, place) ? -cost : accuracy;
}

// The strategies' places, best first: the pick, then those that meet the goal, then the rest.
function ranked(panel, goal, pick) {
  const criteria = (place) => [
    place === pick,
    !missOf(panel, goal, place),
    !panel.guessing[place],
    meritOf(panel, goal, place),
    -goal.view.costs[place],
  ];
  const compare = (one, other) => criteria(other).map((value, index) => value - criteria(one)[index]).find(Boolean) ?? 0;
  return [...panel.names.keys()].sort(compare);
}

function statusOf(panel, goal, place, pick) {
  const notes = [goal.view.statuses[place], panel.guessing[place]];
  if (goal.kind === "margin" && place === goal.scale.baseline) notes.unshift("the baseline");
  if (place === pick) notes.unshift("the pick");
  return notes.filter(Boolean).join("; ");
}

function headingCell(heading, isNumeric, sortedBy, onSort) {
  const cell = element("th", "", isNumeric ? "number" : "");
  if (heading === sortedBy) cell.setAttribute("aria-sort", chosen("order") ?? "descending");
  cell.appendChild(element("button", heading)).onclick = () => onSort(heading);
  return cell;
}

// The ranking's entries for a cascade that is the pick, by heading.
function cascadeEntries(panel, goal, { strategy, cascade, is_blocked: isBlocked }) {
  return {
    [NAME]: [strategy, 0],
    [panel.accuracy_title]: [cascade.accuracy.toFixed(1), cascade.accuracy],
    [goal.view.cost_heading]: [cascade.cost_text, cascade.cost],
    Status: [isBlocked ? "a cascade" : "the pick; a cascade", null],
  };
}

function showRanking(panel, goal, verdict) {
  const hasRanks = !(verdict.isRefusal || verdict.is_blocked);
  const cascade = verdict.cascade ? panel.names.length : undefined; // its place, after those of the cells
  const pick = hasRanks ? (cascade ?? placeOf(panel, verdict.strategy)) : -1;
  const byRank = hasRanks ? ranked(panel, goal, pick) : [...panel.names.keys()];
  if (cascade) byRank.unshift(cascade);
  // Each column has an entry for each strategy: its text, the value by which it sorts, and a second line.
  const columns = {
    [NAME]: panel.names.map((name, place) => [name, byRank.indexOf(place)]),
    ...goal.view.columns,
    ...(verdict.shares ? { [CHANCE_OF_BEST]: verdict.shares.map((share, place) => [verdict.percents[place], share]) } : {}),
    Status: panel.names.map((_, place) => [statusOf(panel, goal, place, pick), null]),
  };
  const headings = Object.keys(columns);
  if (cascade) {
    const entries = cascadeEntries(panel, goal, verdict);
    for (const heading of headings) columns[heading] = [...columns[heading], entries[heading] ?? ["", null]];
  }
  const isNumeric = (heading) => heading !== headings[0] && heading !== "Status";

  const sortedBy = chosen("sort") in columns ? chosen("sort") : null;
  const sign = chosen("order") === "ascending" ? 1 : -1;
  const compare = (one, other) => {
    const [[oneText, oneValue], [otherText, otherValue]] = [columns[sortedBy][one], columns[sortedBy][other]];
    return sign * (sortedBy === "Status" ? oneText.localeCompare(otherText) : (oneValue ?? Infinity) - (otherValue ?? Infinity));
  };
  const sortBy = (heading) => {
    const highestIsBest = heading === CHANCE_OF_BEST || heading === panel.accuracy_title;
    const rises = heading === sortedBy ? sign < 0 : !highestIsBest;
    keep({ sort: heading, order: rises ? "ascending" : "descending" });
    showRanking(panel, goal, verdict);
    document.querySelector("#ranking-table [aria-sort] button").focus();
  };

  const table = byId("ranking-table");
  table.replaceChildren();
  table.createTHead().insertRow().append(...headings.map((heading) => headingCell(heading, isNumeric(heading), sortedBy, sortBy)));
  const body = table.createTBody();
  for (const place of sortedBy ? [...byRank].sort(compare) : byRank) {
    const miss = place === pick || !hasRanks ? "" : missOf(panel, goal, place);
    const row = body.insertRow();
    row.classList.toggle("pick", place === pick);
    row.classList.toggle("misses", Boolean(miss));
    const name = row.appendChild(element("th"));
    if (hasRanks) name.append(element("span", byRank.indexOf(place) + 1, "rank"));
    name.append(element("span", columns[NAME][place][0], "name"));
    if (miss) name.append(element("small", `✗ ${miss}`, "miss"));
    for (const heading of headings.slice(1)) {
      const [text, , secondLine] = columns[heading][place];
      const cell = row.appendChild(element("td", text, isNumeric(heading) ? "number" : "prose"));
      if (secondLine) cell.append(element("small", secondLine));
    }
  }
  byId("ranking-notes").textContent = hasRanks ? `${goal.view.finding} ${panel.changes ?? ""}` : "There is no verdict, so there are no ranks.";
}
