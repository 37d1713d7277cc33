// The shapes of the API's answers (docs/serve.md), and those that the modules pass around.

export type Kind = "picture" | "sound" | "video";
export type Point = [number, number];

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Span {
  start: number;
  end: number;
}

/** A file, with what a search has said about it. */
export interface Item {
  id: string;
  path: string;
  path_base64?: string;
  kind: Kind;
  bytes?: number;
  page?: number;
  time?: Span;
  box?: Rect;
  distance?: number;
  node?: string;
  score?: number;
  relation?: string;
  confirmed?: boolean;
  query_box?: Rect;
  query_time?: Span;
  corners?: Point[];
  scale?: number;
  angle?: number;
  mirrored?: boolean;
  matched?: "picture" | "sound";
}

export interface Pair extends Item {
  query: string;
  query_id: string;
  query_page?: number;
}

export interface Group {
  files: Item[];
  pairs: Pair[];
}

export interface Dupes {
  groups: Group[];
  undescribed: number;
}

/** A file, or one picture of it, or a part of that. */
export interface Selection {
  id: string;
  page?: number;
  time?: number;
  region?: Rect;
}

/** Its kind is "picture" if it is one frame of a video. */
export interface Query extends Selection {
  path: string;
  kind: Kind;
}

export interface Answer {
  results: Item[];
  unscanned?: number;
  undescribed: number;
  warnings: string[];
  work?: { pictures: number; survivors: number[]; settled: number };
  milliseconds: number;
}

export interface Activity {
  stage: string;
  done: number;
  total: number | null;
  seconds: number;
}

export interface Status {
  ready: boolean;
  revision: number;
  paths: string[];
  files: Record<Kind, number>;
  max_upload_bytes: number;
  activities: Activity[];
  notices: string[];
  summary: { offline: number; left_out: Record<string, number> } | null;
}

export interface Choices {
  presets: { name: string; summary: string }[];
  features: { name: string; summary: string }[];
  trees: { name: string; max_depth: number }[];
}

export interface TreeNode {
  id: string;
  level: number;
  square: Rect;
}

export interface Measure {
  toml: string;
  measure: {
    tree: string;
    depth: number;
    weights: string;
    within?: boolean;
    features: { name: string }[];
  };
  units: number;
  nodes: TreeNode[];
}

export interface Comparison {
  distance: number;
  by_level: (number | null)[];
  nodes: { id: string; weight: number; delta: number }[];
  mirrored?: boolean;
}

/** The options of a request. An array repeats its name; what is empty is left out. */
export type Params = Record<string, string | number | string[] | Rect | undefined>;

/** A loaded picture, whose coordinates are the pixels of its file. */
export interface Canvas {
  root: SVGSVGElement;
  width: number;
  height: number;
}

/** One way to look at an open file. It may change `selection`, which searches start from. */
export interface Tab {
  name: string;
  render(signal: AbortSignal, select: (selection: Selection) => void): HTMLElement;
}

/** An open file. */
export interface Page {
  item: Item;
  tabs: Tab[];
}

export interface View {
  /** Called when it comes into sight, and when its query or the collection changes. */
  show(query: Query | undefined): void;
}
