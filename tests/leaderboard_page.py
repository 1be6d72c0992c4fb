"""What must hold of every table on a leaderboard's page."""

import pytest


def check_every_table(page):
    """Visit each by the menu and the links, on a phone. Return their number."""
    page.set_viewport_size({"width": 375, "height": 500})
    n_tables = 0
    for value in page.locator("#menu option:not([value=papers])").evaluate_all("all => all.map(one => one.value)"):
        page.select_option("#menu", value)
        page.wait_for_selector(f"[data-anchor={value}]")
        for link in page.locator(f"[data-anchor={value}] nav a").evaluate_all("all => all.map(a => a.hash)") or [""]:
            facts = page.evaluate(TABLE_FACTS, link)
            assert facts["width"] <= 375
            assert len(facts["agents"]) == len(set(facts["agents"]))
            assert set(facts["headings"]) <= set(facts["terms"])
            assert "no test" not in facts["text"]
            for *causes, total in facts["causes"]:
                assert sum(causes) == pytest.approx(total, abs=0.05 * len(causes))
            n_tables += 1
    return n_tables


TABLE_FACTS = """link => {
  if (link) { location.hash = link; showTable(); }
  const [section, ...others] = document.querySelectorAll("section:not([hidden])");
  if (others.length) throw new Error("several tables are shown");
  const texts = (root, selector) => [...root.querySelectorAll(selector)].map((element) => element.textContent);
  return {
    width: document.documentElement.scrollWidth, text: section.textContent, terms: texts(section, "dt"),
    headings: texts(section, ".ranking thead th"), agents: texts(section, ".ranking tbody th"),
    causes: [...section.querySelectorAll(".causes")].map(
      (table) => texts(table, "td:nth-child(2)").map((count) => Number(count.replaceAll(",", "")))),
  };
}"""
