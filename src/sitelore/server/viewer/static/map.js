// The map's conveniences: one screen's ways, zooming and dragging.

const frame = document.querySelector(".map");
const picture = frame.querySelector("svg");
const nodes = [...picture.querySelectorAll(".node")];
const arrows = [...picture.querySelectorAll(".arrow")];
const captions = nodes.map((node) => node.querySelector(".caption"));
const restingCaptions = captions.map((caption) => caption.textContent);

function bringForward(chosen) {
  for (const each of [...nodes, ...arrows]) each.classList.remove("in", "out", "chosen");
  captions.forEach((caption, number) => (caption.textContent = restingCaptions[number]));
  picture.classList.toggle("focused", chosen !== null);
  nodes[chosen]?.classList.add("chosen");
  // A neighbour on both sides is captioned with the way out to it, which comes last.
  for (const [way, near, far] of [["in", "end", "start"], ["out", "start", "end"]]) {
    for (const arrow of arrows.filter((each) => Number(each.dataset[near]) === chosen)) {
      const { action, [far]: other } = arrow.dataset;
      arrow.classList.add(way);
      nodes[other].classList.add(way);
      captions[other].textContent = way === "in" ? `from here: ${action}` : action;
    }
  }
}

nodes.forEach((node, number) => {
  const link = node.querySelector(".box");
  for (const type of ["pointerenter", "focus"]) link.addEventListener(type, () => bringForward(number));
  for (const type of ["pointerleave", "blur"]) link.addEventListener(type, () => bringForward(null));
});

const whole = picture.viewBox.baseVal;
let scale = 1;

for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => {
    const entire = Math.min(frame.clientWidth / whole.width, frame.clientHeight / whole.height, 1);
    const fitting = Math.max(entire, frame.dataset.smallest); // as much as can still be read
    const wanted = button.dataset.zoom === "fit" ? fitting : scale * button.dataset.zoom;
    const [left, top] = [frame.scrollLeft / scale, frame.scrollTop / scale];
    scale = Math.min(Math.max(wanted, entire), 2);
    picture.setAttribute("width", Math.floor(whole.width * scale));
    picture.setAttribute("height", Math.floor(whole.height * scale));
    frame.scrollTo(left * scale, top * scale);
  });
}

picture.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1) {
    frame.scrollBy(-event.movementX, -event.movementY);
  }
});
