// Where a graph's boxes and arrows go, from left to right. d3-dag places them.
const MARGIN = 24;
const GAP = { across: 44, down: 14 };
const ARROW = 6;
const STEEP = 400; // Steeper curves would fill the gap, so they share one upright line.
// Each column that an arrow crosses costs as much as a box. Past this many crossings, the longest
// arrows are not led around the boxes, and pass behind them.
const MOST_CROSSINGS = 1000;
// A size counts boxes, arrows and crossings. The better methods take too long on a larger graph.
const SMALL = 120;
const MEDIUM = { size: 3000, column: 100 };

/**
 * `library` is vendor/layout.js. `nodes` are {key, needs} and have no cycle. `box` is the
 * {width, height} of each. Returns the size, each key's {x, y}, and each arrow's place.
 */
export function layOut(library, nodes, box) {
  const graph = library.graph();
  const placed = new Map(nodes.map(({ key }, at) => [key, graph.node(at)]));
  const columns = columnsOf(nodes);
  const edges = nodes
    .flatMap(({ key: to, needs }) =>
      needs.map((from) => ({ from, to, crossed: columns.get(to) - columns.get(from) - 1 })),
    )
    .sort((a, b) => a.crossed - b.crossed);
  let crossings = 0;
  for (const edge of edges) {
    if (crossings + edge.crossed > MOST_CROSSINGS) break;
    crossings += edge.crossed;
    edge.link = graph.link(placed.get(edge.from), placed.get(edge.to));
  }
  const fullest = Math.max(...[...Map.groupBy(columns.values(), Number).values()].map(lengthOf));
  const method = methodFor(library, nodes.length + edges.length + crossings, fullest).layering(
    () => {
      for (const [key, node] of placed) node.y = columns.get(key);
      return Math.max(...columns.values());
    },
  );
  // The library lays out from top to bottom, so its x is our y.
  const size = method.nodeSize([box.height, box.width]).gap([GAP.down, GAP.across])(graph);
  const centre = (down, across) => ({ x: MARGIN + across, y: MARGIN + down });
  const centreOf = (key) => centre(placed.get(key).x, placed.get(key).y);
  const corner = ({ x, y }) => ({ x: x - box.width / 2, y: y - box.height / 2 });
  return {
    width: size.height + 2 * MARGIN,
    height: size.width + 2 * MARGIN,
    places: new Map(nodes.map(({ key }) => [key, corner(centreOf(key))])),
    arrows: edges.map(({ from, to, link }) => {
      const points = link?.points.map((point) => centre(...point)) ?? [from, to].map(centreOf);
      return { from, to, ...arrowThrough(points, box.width / 2) };
    }),
  };
}

const lengthOf = (list) => list.length;

/** The earliest column of each key. */
function columnsOf(nodes) {
  const followers = new Map(nodes.map(({ key }) => [key, []]));
  for (const { key, needs } of nodes) for (const need of needs) followers.get(need).push(key);
  const awaited = new Map(nodes.map(({ key, needs }) => [key, needs.length]));
  const columns = new Map(nodes.filter(({ needs }) => !needs.length).map(({ key }) => [key, 0]));
  for (const [key, column] of columns) {
    for (const follower of followers.get(key)) {
      awaited.set(follower, awaited.get(follower) - 1);
      if (!awaited.get(follower)) columns.set(follower, column + 1);
    }
  }
  return columns;
}

function methodFor(library, size, fullest) {
  const untangle = library.decrossTwoLayer().inits([]).order(library.twolayerAgg()).passes(2);
  const method = library.sugiyama().decross((columns) => {
    putInDeclaredOrder(columns);
    if (size <= SMALL) library.decrossTwoLayer()(columns);
    else if (size <= MEDIUM.size && fullest <= MEDIUM.column) untangle(columns);
  });
  return size <= SMALL ? method : method.coord(library.coordGreedy());
}

// Boxes keep this order unless another has fewer crossed arrows. An arrow goes with its start.
function putInDeclaredOrder(columns) {
  const placeOf = ({ data }) => (data.node ?? data.link.source).data;
  for (const column of columns) column.sort((a, b) => placeOf(a) - placeOf(b));
}

// An arrow is level within a column, and bends between two columns, where no box is.
function arrowThrough(points, half) {
  const [first, last] = [points[0], points.at(-1)];
  const bends = points.slice(1).map(({ x, y }, at) => {
    const [from, to] = [x - half - GAP.across, x - half - ARROW];
    const middle = (from + to) / 2;
    if (Math.abs(y - points[at].y) > STEEP) return `H${middle}V${y}H${to}`;
    return `H${from}C${middle} ${points[at].y} ${middle} ${y} ${to} ${y}`;
  });
  const heights = points.map(({ y }) => y);
  return {
    // This is the middle of its last bend.
    middle: { x: last.x - half - (GAP.across + ARROW) / 2, y: (last.y + points.at(-2).y) / 2 },
    path: `M${first.x + half} ${first.y}${bends.join("")}h${ARROW - 1}m-4-4l4 4-4 4`,
    bounds: {
      left: first.x,
      right: last.x,
      top: Math.min(...heights),
      bottom: Math.max(...heights),
    },
  };
}
