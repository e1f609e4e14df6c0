"""Draws the charts."""

from pathlib import Path

from contestants import Standings
from matplotlib import rcParams
from matplotlib.figure import Figure

COLOURS = {
    "TensorFlow": "#e9b872",
    "LiteRT": "#a9c5a0",
    "ONNX Runtime": "#9db4c0",
    "OpenVINO": "#c9b1d0",
    "Runnel": "#16425b",
}


def draw(results: dict[int, dict[str, Standings]], path: Path) -> None:
    """One panel for each thread count, with every engine's speed as a share of the fastest's."""
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "runnel", "font.size": 9})
    figure = Figure(figsize=(9, 2.6 * len(results) + 0.4), layout="constrained")
    panels = figure.subplots(len(results), squeeze=False)[:, 0]
    for panel, (threads, by_name) in zip(panels, results.items(), strict=True):
        engines = [name for name in next(iter(by_name.values())) if name in COLOURS]
        width = 0.8 / len(engines)
        for i, engine in enumerate(engines):
            speeds = [
                min(row[name].microseconds for name in engines) / row[engine].microseconds
                for row in by_name.values()
            ]
            places = [x - 0.4 + (i + 0.5) * width for x in range(len(speeds))]
            panel.bar(places, speeds, width, color=COLOURS[engine], label=engine)
        panel.set_xticks(range(len(by_name)), list(by_name), rotation=30, ha="right")
        panel.set_ylabel(f"Speed on {threads} thread{'s' * (threads > 1)}\n(fastest = 1)")
        panel.spines[["top", "right"]].set_visible(False)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def draw_memory(traces: dict[str, dict[str, list[tuple[float, float]]]], path: Path) -> None:
    """A panel for each scenario, with a line for each engine."""
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "runnel"})
    figure = Figure(figsize=(3 * len(traces), 3), layout="constrained")
    panels = figure.subplots(1, len(traces), squeeze=False)
    for panel, (scenario, by_engine) in zip(panels[0], traces.items(), strict=True):
        for engine, trace in by_engine.items():
            panel.plot(*zip(*trace, strict=True), label=engine)
        panel.set(title=scenario.replace("_", " "), xlabel="seconds")
    panels[0][0].set_ylabel("resident MB above the start")
    panels[0][-1].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def draw_precisions(results: dict[str, dict[str, Standings]], wide: str, path: Path) -> None:
    """A panel for each workload, with each engine's speed against its error. `wide` has speed 1."""
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "runnel", "font.size": 9})
    names = list(dict.fromkeys(name for by_name in results.values() for name in by_name))
    figure = Figure(figsize=(9, 2.2 * -(-len(names) // 4) + 0.8), layout="constrained")
    legend = {}
    for place, name in enumerate(names, 1):
        panel = figure.add_subplot(-(-len(names) // 4), 4, place)
        for precision, by_name in results.items():
            for engine, result in by_name.get(name, {}).items():
                if result.failure:
                    continue
                label = f"Runnel, {precision}" if engine == "Runnel" else engine
                speed = by_name[name][wide].microseconds / result.microseconds
                marker = "s" if engine == wide else {"bfloat16": "^", "int8": "o"}[precision]
                colour = COLOURS[engine.partition(",")[0]]
                legend[label] = panel.scatter(result.error, speed, marker=marker, color=colour)
        panel.set(title=name, xscale="log", xlim=(1e-8, 1), ylim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Error against TensorFlow's float32")
    figure.supylabel("Speed (Runnel's float32 = 1)")
    figure.legend(legend.values(), list(legend), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, metadata={"Date": None})
