"""report.html: one page that holds every study's facts, chart, tables and figures.

Begin with page.py, which gathers what page.html.jinja shows. facts.py describes a study in words,
winners.py says what a search found, html_tables.py lays out the CSV files, and explanations.py
holds the titles, legends and glossary. The page needs no network, since embedding.py puts its
pictures and its charting library inside it.

The *explorer* is a study's interactive chart. explorer.py computes its numbers, and classes.py
names its regimes and attractors. In the browser, explorer.js keeps what the reader has chosen to
see, chart.js turns that into a plotly figure, saving.js into a file, and address.js into a link.
report.js starts them, and plays each *film*, which is an animation of a network's output.
"""
