import { ChevronLeft, ChevronRight } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { formatBytes } from '../../src-shared/format.ts'
import type { BlobRef } from '../../src-shared/run/events.ts'
import { call } from '../app/host.ts'
import { useLive } from '../app/use-query.ts'
import { Button } from './Button.tsx'
import { Pending } from './Notices.tsx'

interface Props<Value> {
  run: string
  value: Value
  /** `isWhole` is false for one page of several. */
  children(text: string, isWhole: boolean): ReactNode
}

/** A value of any size. A blob is read a page at a time, and only one page is held. */
export function Paged({ run, value, children }: Props<string | BlobRef>) {
  if (typeof value === 'string') return children(value, true)
  return (
    <BlobPages key={value.blob} run={run} value={value}>
      {children}
    </BlobPages>
  )
}

function BlobPages({ run, value: { blob, bytes }, children }: Props<BlobRef>) {
  const [offsets, setOffsets] = useState([0])
  const offset = offsets.at(-1) ?? 0
  const { data, error } = useLive(
    String(offset),
    () => call('blob', { run, blob, offset }),
    () => false,
  )
  if (!data) return <Pending error={error} />
  const isWhole = offset === 0 && data.next >= bytes
  return (
    <>
      {!isWhole && (
        <div className="row muted small">
          {formatBytes(offset)} to {formatBytes(data.next)} of {formatBytes(bytes)}
          <Button
            kind="quiet"
            className="push"
            icon={ChevronLeft}
            aria-label="Previous page"
            disabled={offset === 0}
            onClick={() => setOffsets(offsets.slice(0, -1))}
          />
          <Button
            kind="quiet"
            icon={ChevronRight}
            aria-label="Next page"
            disabled={data.next >= bytes}
            onClick={() => setOffsets([...offsets, data.next])}
          />
        </div>
      )}
      {children(data.text, isWhole)}
    </>
  )
}
