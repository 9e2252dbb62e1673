/**
 * Starts timing the page's tasks. Chromium reports only those over 50 ms, so shorter ones are found by
 * a timer that asks to run every few milliseconds: its longest wait is an upper bound on the longest task.
 */
export const watchFrames = (page) =>
  page.evaluate(() => {
    clearInterval(window.heartbeat)
    let last = performance.now()
    window.longestWait = 0
    window.heartbeat = setInterval(() => {
      window.longestWait = Math.max(window.longestWait, performance.now() - last)
      last = performance.now()
    }, 4)
    window.longTasks = []
    new PerformanceObserver((list) => window.longTasks.push(...list.getEntries())).observe({
      type: 'longtask',
    })
  })

/** A wait of over 50 ms with no long task reported was several tasks, or time when the page was not running. */
export const longestTaskSince = (page) =>
  page.evaluate(() =>
    Math.max(Math.min(50, window.longestWait), ...window.longTasks.map(({ duration }) => duration)),
  )

export const longTaskRow = (when, value) => ({
  work: `Longest renderer task, at most, ${when}`,
  value,
  beside: 'the limit',
  other: 50,
  target: 1,
})
