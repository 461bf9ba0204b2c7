// Click to zoom, for flame_svg.c. Labels are cut by the same rule as there.
"use strict";
for (const graph of document.querySelectorAll(".graph")) {
    const frames = Array.from(graph.querySelectorAll(".frame"), (group) => {
        const box = group.querySelector("rect");
        const [x, y, width] = ["x", "y", "width"].map((key) => Number(box.getAttribute(key)));
        const name = Array.from(group.querySelector("title").textContent.split("\n")[0]);
        return {group, box, label: group.querySelector("text"), x, y, width, name};
    });
    const whole = frames[0];

    const zoom = (chosen) => {
        const scale = whole.width / chosen.width;
        for (const frame of frames) {
            const from = Math.max(frame.x, chosen.x);
            const overlap = Math.min(frame.x + frame.width, chosen.x + chosen.width) - from;
            const x = whole.x + (from - chosen.x) * scale, width = Math.max(overlap, 0) * scale;
            const room = Math.floor((width - 8) / Number(graph.dataset.letter));
            frame.group.style.display = overlap > 0.01 ? "" : "none";
            frame.group.style.opacity = frame.y > chosen.y ? 0.55 : "";
            frame.box.setAttribute("x", x);
            frame.box.setAttribute("width", width);
            frame.label.setAttribute("x", x + 4);
            frame.label.textContent = frame.name.length <= room ? frame.name.join("")
                : room < 3 ? "" : frame.name.slice(0, room - 1).join("") + "\u2026";
        }
    };
    for (const frame of frames)
        frame.group.addEventListener("click", () => zoom(frame));
    document.addEventListener("keydown", (event) => event.key === "Escape" && zoom(whole));
}
