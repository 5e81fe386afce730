// SPDX-License-Identifier: GPL-2.0
// One row in full: its charts, its instructions and every measure.

const CONTEXT_LINES = 3;

/** @param {Report} report @param {Instruction} line @param {Instruction|undefined} previous */
function instructionRows(report, line, previous) {
	const width = 2 + report.measures.length + (report.total.sources ? 1 : 0);
	return [
		!!line.place && line.place !== previous?.place && element("tr", "source-line",
			element("td", { colSpan: width }, element("span", {}, line.place), line.source ?? null)),
		element("tr", line.values ? "sampled" : "",
			element("td", "address", line.at),
			element("td", { className: "text", title: line.text ?? "" }, line.text ?? null,
				!!line.field && element("em", {}, line.field)),
			measureCells(report.measures, line.values), sourcesCell(report, line.sources)),
	];
}

/** @param {Report} report @param {Instruction[]} lines @param {boolean} whole */
function codeRows(report, lines, whole) {
	const isShown = (/** @type {number} */ at) => whole ||
		lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some((line) => line.values);
	/** @type {Child[]} */
	const rows = [];
	let skipped = 0;
	for (let at = 0; at <= lines.length; at++) {
		if (at < lines.length && !isShown(at)) {
			skipped++;
			continue;
		}
		if (skipped)
			rows.push(element("tr", "gap", element("td"),
				element("td", {}, `⋯ ${WHOLE.format(skipped)} without samples`)));
		if (at < lines.length)
			rows.push(...instructionRows(report, lines[at], skipped ? undefined : lines[at - 1]));
		skipped = 0;
	}
	return rows;
}

/** @param {Report} report @param {Code} code */
function codeTable(report, code) {
	const body = element("tbody");
	const whole = element("input", { type: "checkbox", checked: code.lines.length <= 40 });
	const draw = () => fill(body, codeRows(report, code.lines, whole.checked));
	const headings = report.measures.map((column) =>
		element("th", { className: "number", title: column.help ?? "" }, column.heading));
	whole.onchange = draw;
	draw();
	return element("div", { id: "code" },
		element("div", "toolbar", element("h3", {}, "Instructions"),
			element("span", "hint", code.missing),
			element("label", {}, whole, "Show those without samples")),
		element("div", "scroll", element("table", {},
			tableHead([element("th", {}, "Address"), element("th", {}, "Instruction")],
				report.measures, headings, !!report.total.sources), body)));
}

/** @param {Report} report @param {Figures} figures */
function measureList(report, figures) {
	return element("details", {}, element("summary", {}, "Every measure"),
		element("dl", {}, report.all.map((column, index) =>
			element("div", { title: column.help ?? "" }, element("dt", {}, column.name),
				element("dd", {}, valueText(column, figures.all[index]))))));
}

/** @param {Report} report @param {HTMLElement} section @param {Row} row */
function showDetails(report, section, row) {
	const [name, ...rest] = row.labels.map((label) => String(label ?? "–"));
	const lacksCode = row.code === undefined && report.rows[0].code !== undefined;
	fill(section,
		element("h2", "name", name, element("small", {}, rest.join(" · "))),
		chartCards(report, row), !!row.code && codeTable(report, row.code),
		lacksCode && element("p", "hint",
			"Only the hottest functions have their instructions here. Export with --sym for this one's."),
		measureList(report, row));
}
