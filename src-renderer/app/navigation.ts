import { create } from 'zustand'

export type Screen = 'start' | 'run' | 'launch' | 'inbox' | 'settings'
export type RunTab = 'Tree' | 'Receipt'
export type NodeTab = 'Transcript' | 'Patch' | 'Check' | 'Profile'

interface Navigation {
  screen: Screen
  run: string | undefined
  runTab: RunTab
  node: string
  nodeTab: NodeTab
}

export const useNavigation = create<Navigation>(() => ({
  screen: 'start',
  run: undefined,
  runTab: 'Tree',
  node: '@0',
  nodeTab: 'Transcript',
}))

export const navigate: (to: Partial<Navigation>) => void = useNavigation.setState

export function openRun(run: string, node = '@0'): void {
  navigate({ screen: 'run', run, runTab: 'Tree', node, nodeTab: 'Transcript' })
}
