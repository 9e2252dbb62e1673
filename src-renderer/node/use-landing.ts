import { useEffect } from 'react'
import type { Focus } from '../app/navigation.ts'

const MOST_MARKS = 300

function rangesOf(root: Element, words: string[]): Range[] {
  const pattern = new RegExp(
    words.map((word) => word.replace(/[^\p{L}\p{N}]+/gu, '[^\\p{L}\\p{N}]+')).join('|'),
    'giu',
  )
  const ranges: Range[] = []
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT)
  for (let text = walker.nextNode(); text && ranges.length < MOST_MARKS; text = walker.nextNode()) {
    for (const match of text.textContent?.matchAll(pattern) ?? []) {
      const range = new Range()
      range.setStart(text, match.index)
      range.setEnd(text, match.index + match[0].length)
      ranges.push(range)
    }
  }
  return ranges
}

/** Scrolls every scroller around a range until it is in the middle. */
function bringIntoView(range: Range): void {
  for (let parent = range.startContainer.parentElement; parent; parent = parent.parentElement) {
    if (getComputedStyle(parent).overflowY !== 'auto') continue
    const frame = parent.getBoundingClientRect()
    parent.scrollTop += range.getBoundingClientRect().top - frame.top - frame.height / 2
  }
}

/** Marks the words that a search found, and scrolls to them. The pane's content arrives in pieces, so it is watched. */
export function useLanding(element: HTMLElement | null, focus: Focus | undefined): void {
  useEffect(() => {
    const words = focus?.words?.filter(Boolean)
    if (!element || !words?.length) return
    let hasLanded = false
    const mark = () => {
      const place = element.querySelector('[data-focus], .scroll:not([role=log])')
      const ranges = place ? rangesOf(place, words) : []
      CSS.highlights.set('match', new Highlight(...ranges))
      if (ranges[0] && !hasLanded) bringIntoView(ranges[0])
      hasLanded ||= ranges.length > 0
    }
    const observer = new MutationObserver(mark)
    observer.observe(element, { childList: true, subtree: true, attributeFilter: ['data-focus'] })
    mark()
    return () => {
      observer.disconnect()
      CSS.highlights.delete('match')
    }
  }, [element, focus])
}
