import { GitCompareArrows } from 'lucide-react'
import { create } from 'zustand'
import { shorten } from '../../src-shared/format.ts'
import { useCommands } from '../app/commands.ts'
import { compare, type Subject } from '../app/navigation.ts'
import { Button } from '../ui/Button.tsx'
import type { TabProps } from './tab.ts'

/** The first of two nodes to compare, while the person goes to find the second. */
const useMarked = create<{ marked?: Subject & { label: string } }>(() => ({}))

export function CompareButton({ run, node: { id, label } }: TabProps) {
  const { marked } = useMarked()
  const isMarked = marked?.run === run && marked.node === id
  const act = () => {
    useMarked.setState({ marked: marked ? undefined : { run, node: id, label } })
    if (marked && !isMarked) compare({ run: marked.run, node: marked.node }, { run, node: id })
  }
  const title = !marked
    ? 'Compare this node with another'
    : isMarked
      ? 'Now choose another node'
      : `Compare with ${marked.label}`
  useCommands([{ title, key: 'C', run: act }])
  return (
    <Button
      kind="quiet"
      className="push"
      icon={GitCompareArrows}
      aria-label={title}
      aria-pressed={Boolean(marked)}
      onClick={act}
    >
      {marked && shorten(title, 28)}
    </Button>
  )
}
