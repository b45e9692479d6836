// The page's address, which names a place on the page and keeps the view of every chart.

/**
 * It reads `#place?view?view`, with a view for each chart that the reader has changed. A view is a
 * query that begins with its `study`.
 */
class Address {
  place = "";
  views = new Map();

  /** A link within the page names only a place, and so leaves the views as they are. */
  read() {
    const [place, ...queries] = location.hash.slice(1).split("?");
    this.place = place;
    const views = queries.map((query) => new URLSearchParams(query));
    if (views.length) this.views = new Map(views.map((view) => [view.get("study"), view]));
    else if (this.views.size) this.write();
  }

  viewOf(study) {
    return this.views.get(study) ?? new URLSearchParams();
  }

  keep(place, view) {
    this.place = place;
    this.views.set(view.get("study"), view);
    this.write();
  }

  write() {
    history.replaceState(null, "", `#${[this.place, ...this.views.values()].join("?")}`);
  }
}
