import { useVirtualizer } from '@tanstack/react-virtual'
import { type KeyboardEvent, useRef, useState } from 'react'
import type { TreeRow } from '../../src-shared/view/tree.ts'
import { call } from '../app/host.ts'
import { navigate, useNavigation } from '../app/navigation.ts'
import { useQuery } from '../app/use-query.ts'

export const ROW_HEIGHT = 32

/** Rows are fetched in blocks, so that scrolling within one asks the host for nothing. */
const BLOCK = 40

/** The rows of a run's tree that are on screen, and the keys that move through them. */
export function useTree(run: string) {
  const selected = useNavigation((state) => state.node)
  const [collapsed, setCollapsed] = useState<string[]>([])
  const [total, setTotal] = useState(0)
  const scroller = useRef<HTMLDivElement>(null)
  const list = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 4,
  })
  const items = list.getVirtualItems()

  const from = Math.max(0, Math.floor((items[0]?.index ?? 0) / BLOCK - 0.5)) * BLOCK
  const count = Math.ceil(items.length / BLOCK + 2) * BLOCK
  const { data: page } = useQuery('tree', { run, collapsed, from, count })
  if (page && page.total !== total) setTotal(page.total)
  const rowAt = (index: number): TreeRow | undefined => page?.rows[index - page.from]

  const toggle = ({ id }: TreeRow) =>
    setCollapsed(collapsed.includes(id) ? collapsed.filter((other) => other !== id) : [...collapsed, id])

  const moveTo = async (wanted: number) => {
    const index = Math.max(0, Math.min(total - 1, wanted))
    list.scrollToIndex(index)
    const row = rowAt(index) ?? (await call('tree', { run, collapsed, from: index, count: 1 })).rows[0]
    if (row) navigate({ node: row.id })
  }

  const onKeyDown = (event: KeyboardEvent) => {
    const inPage = page?.rows.findIndex(({ id }) => id === selected) ?? -1
    const index = page && inPage >= 0 ? page.from + inPage : (list.range?.startIndex ?? 0)
    const row = rowAt(index)
    const screenful = Math.max(1, items.length - 9)
    const target = {
      ArrowUp: index - 1,
      ArrowDown: index + 1,
      PageUp: index - screenful,
      PageDown: index + screenful,
      Home: 0,
      End: total,
    }[event.key]
    if (target !== undefined) void moveTo(target)
    else if (row && event.key === 'ArrowRight')
      row.collapsed ? toggle(row) : void (row.children > 0 && moveTo(index + 1))
    else if (row && event.key === 'ArrowLeft')
      row.children > 0 && !row.collapsed ? toggle(row) : navigate({ node: row.parent ?? row.id })
    else return
    event.preventDefault()
  }

  const rows = items.flatMap(({ index, start }) => {
    const row = rowAt(index)
    return row ? [{ row, top: start }] : []
  })
  return { scroller, height: list.getTotalSize(), rows, selected, toggle, onKeyDown }
}
