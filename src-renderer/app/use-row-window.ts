import { useVirtualizer } from '@tanstack/react-virtual'
import { useRef, useState } from 'react'

/** Rows are fetched in blocks, so that scrolling within one asks the host for nothing. */
const BLOCK = 30

/** A long list of equal rows: which are on screen, and which to ask the host for. Tell it the total once that is known. */
export function useRowWindow(rowHeight: number) {
  const [total, setTotal] = useState(0)
  const scroller = useRef<HTMLDivElement>(null)
  const list = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 4,
    useFlushSync: false,
  })
  const items = list.getVirtualItems()
  return {
    scroller,
    list,
    items,
    total,
    height: list.getTotalSize(),
    range: {
      from: Math.max(0, Math.floor((items[0]?.index ?? 0) / BLOCK - 0.5)) * BLOCK,
      count: Math.ceil(items.length / BLOCK + 2) * BLOCK,
    },
    setTotal: (known: number | undefined) => void (known !== undefined && known !== total && setTotal(known)),
  }
}

export type RowWindow = ReturnType<typeof useRowWindow>

/** The rows on screen that a page has, each with its offset from the top. */
export function visibleRows<Row>({ items }: RowWindow, rows: Row[] | undefined, from = 0) {
  return items.flatMap(({ index, start }) => {
    const row = rows?.[index - from]
    return row ? [{ row, top: start, index }] : []
  })
}
