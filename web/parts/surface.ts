/** What a canvas must know and CSS would otherwise see to: its width and the theme. */
import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

export interface Theme {
  isDark: boolean;
  /** The value of one of the custom properties in styles/base.css. */
  get: (name: string) => string;
}

export function useTheme(): Theme {
  const [media] = useState(() => matchMedia("screen and (prefers-color-scheme: dark)"));
  const [isDark, setIsDark] = useState(media.matches);

  useLayoutEffect(() => {
    const follow = (): void => {
      setIsDark(media.matches);
    };
    media.addEventListener("change", follow);
    return () => {
      media.removeEventListener("change", follow);
    };
  }, [media]);

  return useMemo(() => {
    const style = getComputedStyle(document.documentElement);
    return { isDark, get: (name) => style.getPropertyValue(`--${name}`).trim() };
  }, [isDark]);
}

export function useWidth(element: RefObject<HTMLElement>): number {
  const [width, setWidth] = useState(0);

  useLayoutEffect(() => {
    const measure = (): void => {
      setWidth(element.current?.clientWidth ?? 0);
    };
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => {
      observer.disconnect();
    };
  }, [element]);
  return width;
}
