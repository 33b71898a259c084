const pins = new Set<readonly string[]>();

/**
 * Says that these real paths must be written in place: a sandbox holds each by itself, and would keep the old file
 * after a rename. Returns the function that ends this.
 */
export function pinFiles(paths: readonly string[]): () => void {
  pins.add(paths);
  return () => void pins.delete(paths);
}

export const isPinned = (path: string): boolean => [...pins].some((paths) => paths.includes(path));
