import type { NodeDetail } from '../../src-shared/api/shapes.ts'

export interface TabProps {
  run: string
  node: NodeDetail
}
