import type { JSX } from "preact";

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

const PATHS = {
  gate: "M5 21V10a7 7 0 0 1 14 0v11M9.7 21V3.6M14.3 21V3.6M5 14h14",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  dash: "M7 12h10",
  plus: "M12 5v14M5 12h14",
  down: "M12 5v13M6.5 12.5L12 18l5.5-5.5",
  unfold: "M8 9l4-4 4 4M8 15l4 4 4-4",
  warning: "M12 4l9 15.5H3zM12 10v4.5M12 17.2v.1",
  laptop: "M5 6h14v10H5zM2.5 19h19",
  phone:
    "M8.5 3h7A1.5 1.5 0 0 1 17 4.5v15a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 7 19.5v-15A1.5 1.5 0 0 1 8.5 3zM11 17.5h2",
  lock: "M5.5 11h13v9h-13zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  pulse: "M3 12h4l2.5-7 5 14 2.5-7h4",
  clock: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17zM12 7.5V12l3 2",
  apps: "M4.5 4.5h6v6h-6zM13.5 4.5h6v6h-6zM4.5 13.5h6v6h-6zM13.5 13.5h6v6h-6z",
  back: "M14.5 5.5L8 12l6.5 6.5",
  next: "M9.5 5.5L16 12l-6.5 6.5",
  up: "M12 19V6M6.5 11.5L12 6l5.5 5.5",
  stop: "M6.5 6.5h11v11h-11z",
  branch: "M7 4v16M17 6v2c0 5-10 3-10 9",
  changes: "M12 4v9M7.5 8.5h9M7.5 19h9",
  refresh: "M19 12a7 7 0 1 1-2.5-5.4M17 3v4h-4",
  photo: "M4 5h16v14H4zM4 16l5-5 8 8M15.5 9.5v.1",
  share: "M12 14.5v-11M8.5 7L12 3.5 15.5 7M8 10.5H5.5v10h13v-10H16",
  sliders: "M4 8h9M17 8h3M4 16h3M11 16h9M15 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 14a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  menu: "M12 5v1M12 11.5v1M12 18v1",
  bell: "M6 17v-6a6 6 0 0 1 12 0v6M4 17h16M10 20.5h4",
  moon: "M19.5 14A7.8 7.8 0 0 1 10 4.5 7.8 7.8 0 1 0 19.5 14z",
};
