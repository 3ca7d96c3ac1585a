/** Whether a frame has an earlier page of its own. A browser without the Navigation API does not tell. */
export function canGoBack(page: Window): boolean | undefined {
  return (page as { navigation?: { canGoBack?: boolean } }).navigation?.canGoBack;
}
