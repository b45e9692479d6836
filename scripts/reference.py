"""Write docs/reference/ from the config's schema and the package's public names.

It also draws the workflow's diagram there.

python scripts/reference.py
"""

import inspect
import json
from pathlib import Path
from typing import Any

import adnn
from adnn.api.config import Config
from adnn.models.variants import BUILT_IN
from adnn.study.timing import FLOW_KEYS

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by scripts/reference.py. Edit the code, and run that again. -->"
# The schema's mappings that have keys of their own, and what the manual calls each.
MAPPINGS = {
    "Range": "Range",
    "FolderSource": "Folder of patterns",
    "FileSource": "File of patterns",
    "Positions": "Positions",
    "RandomSets": "Random patterns",
    "MatrixFile": "Matrix file",
    "Sample": "Sample",
    "Search": "Search",
    "Bifurcation": "Bifurcation diagram",
    "Segment": "Segment",
    "FigureRequest": "Figure",
    "PaperConfig": "Paper",
}
TYPES = {"string": "text", "boolean": "`true`, `false`", "object": "mapping", "array": "list"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
CONNECTIONS = ("weights", "weight_scale", "self_coupling", "graph", "degree", "rewire", "symmetric")
# The column and row of each rule in the diagram, and the rules that follow it.
RULES = {
    "simulate": (0, 3, ["merge", "switching", "trajectories", "bifurcation", "paper_merge"]),
    "search": (1, 0, ["tables", "figures"]),
    "merge": (1, 1, ["tables", "figures"]),
    "switching": (1, 2, ["tables", "figures"]),
    "trajectories": (1, 3, ["figures"]),
    "bifurcation": (1, 4, ["figures"]),
    "paper_merge": (1, 5, ["paper_claims", "paper_figures"]),
    "paper_experiments": (1, 6, ["paper_claims", "paper_figures"]),
    "tables": (2, 1, ["report"]),
    "figures": (2, 3, ["report"]),
    "paper_claims": (2, 5, ["report"]),
    "paper_figures": (2, 6, ["report"]),
    "report": (3, 3, []),
}
Schema = dict[str, Any]


def code(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def forms(schema: Schema, mappings: dict[str, Schema]) -> list[str]:
    """The kinds of value that a schema takes. Mappings that it defines are added to `mappings`."""
    name = schema.get("$ref", schema.get("title", "")).removeprefix("#/$defs/")
    if name in MAPPINGS and ("$ref" in schema or "properties" in schema):
        mappings.setdefault(name, schema)
        title = MAPPINGS[name].lower()
        return [f"[{title}](#{title.replace(' ', '-')})"]
    if "anyOf" in schema:
        found = (form for option in schema["anyOf"] for form in forms(option, mappings))
        return list(dict.fromkeys(found))
    if "enum" in schema or "const" in schema:
        return [code(value) for value in schema.get("enum", [schema.get("const")])]
    kind = schema.get("type", "anything")
    if kind == "array" and "$ref" in schema.get("items", {}):
        return [f"list, each a {forms(schema['items'], mappings)[0]}"]
    if isinstance(kind, list):
        return [TYPES[kind[0]]]
    if kind == "integer":  # config.md has the limits of sizes
        return [kind]
    bounds = [f"{sign} {schema[word]:g}" for word, sign in BOUNDS.items() if word in schema]
    return [f"{TYPES.get(kind, kind)} {' and '.join(bounds)}".strip()] * (kind != "null")


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def keys_table(schema: Schema, mappings: dict[str, Schema], names: Any = None) -> str:
    rows = []
    for name in names or schema["properties"]:
        key = schema["properties"][name]
        default = "" if key.get("default") in (None, [], {}) else code(key["default"])
        if name in schema.get("required", ()):
            default = "required"
        rows.append(
            [code(name), key["description"] + ".", ", ".join(forms(key, mappings)), default]
        )
    return table(["Key", "Meaning", "Takes", "Default"], rows)


def parameters_table(schema: Schema, mappings: dict[str, Schema], names: list[str]) -> str:
    rows = []
    for name in names:
        key = schema["properties"][name]
        defaults = [getattr(model, name, None) for model in BUILT_IN.values()]
        cells = [
            "" if one is None else "by size" if callable(one) else code(one) for one in defaults
        ]
        takes = ", ".join(forms(key["anyOf"][0], mappings))
        rows.append([code(name), key["description"], takes, *cells])
    return table(["Key", "Meaning", "Takes", *map(code, BUILT_IN)], rows)


def keys_page() -> str:
    top = Config.model_json_schema()
    mappings = top["$defs"]
    memory, plain = mappings["MemoryConfig"], mappings["PlainConfig"]
    for name in FLOW_KEYS:  # The schema leaves them open, for maps with parameters of these names.
        memory["properties"][name]["type"] = "number"
    declared = {name for model in BUILT_IN.values() for name in dir(model)}
    shared = [name for name in memory["properties"] if name in plain["properties"]]
    shared = [name for name in shared if name not in CONNECTIONS] + ["start", "start_width"]
    others = [name for name in memory["properties"] if name not in (*shared, *CONNECTIONS)]
    parameters = [name for name in others if name in declared]
    sections = {
        "Top level": keys_table(top, mappings),
        "Any study": keys_table(memory, mappings, shared),
        "Connections": keys_table(memory, mappings, CONNECTIONS),
        "Studies without patterns": keys_table(
            plain,
            mappings,
            [name for name in plain["properties"] if name not in memory["properties"]],
        ),
        "Studies with patterns": keys_table(
            memory, mappings, [name for name in others if name not in declared]
        ),
        "Parameters of the built-in networks": "Each is an axis. The last columns give the default "
        "of each network that has the parameter.\n\n"
        + parameters_table(memory, mappings, parameters),
    }
    for name, title in MAPPINGS.items():
        if name in mappings:
            schema = mappings[name].get("anyOf", [mappings[name]])[-1]
            sections[title] = f"{schema['description']}\n\n{keys_table(schema, mappings)}"
    introduction = (
        "[The config](../config.md) explains how these keys fit together. A study also takes each "
        "parameter of\n[your own model](../own-model.md) as a key."
    )
    parts = (f"## {title}\n\n{text}" for title, text in sections.items())
    return "\n\n".join([NOTICE, "# Keys of the config", introduction, *parts]) + "\n"


def api_page() -> str:
    parts = [
        NOTICE,
        "# Python API",
        "The examples assume `import adnn`. The site fills this page from the docstrings, which\n"
        "`help(adnn.sweep)` shows too.",
    ]
    for module in (adnn, adnn.plot, adnn.models):
        parts.append(f"## `{module.__name__}`")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.ismodule(member) or (module is adnn.models and member is adnn.Model):
                continue
            entry = f"::: {module.__name__}.{name}"
            options = [f"heading: {module.__name__}.{name}", f"toc_label: {name}"]
            if inspect.isclass(member) and issubclass(member, adnn.Model):
                options.append("members: false")
            parts.append("\n      ".join([f"{entry}\n    options:", *options]))
    return "\n\n".join(parts) + "\n"


def diagram() -> str:
    width, height, across, down = 140, 30, 195, 44
    shapes = []
    for name, (column, row, followers) in RULES.items():
        x, y = 5 + across * column, 5 + down * row
        shapes += [
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="5" fill="#e8eaf6"/>',
            f'<text x="{x + width // 2}" y="{y + 20}">{name}</text>',
        ]
        for follower in followers:
            rise = RULES[follower][1] - row
            # Arrows from different rows end a little apart, so that their heads stay distinct.
            line = f"M{x + width} {y + height // 2}l{across - width - 2} {(down - 4) * rise}"
            shapes.append(f'<path d="{line}" stroke="#555" marker-end="url(#head)"/>')
    lines = [
        NOTICE,
        '<svg xmlns="http://www.w3.org/2000/svg" width="735" height="304" viewBox="0 0 735 304"',
        'font-family="sans-serif" font-size="13" text-anchor="middle">',
        '<marker id="head" markerWidth="7" markerHeight="6" refX="7" refY="3" orient="auto">',
        '<path d="M0 0L7 3L0 6z" fill="#555"/></marker>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    return "\n".join([*lines, *shapes, "</svg>\n"])


def pages() -> dict[Path, str]:
    texts = {"keys.md": keys_page(), "api.md": api_page(), "workflow.svg": diagram()}
    return {FOLDER / name: text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
