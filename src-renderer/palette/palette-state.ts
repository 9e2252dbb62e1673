import { create } from 'zustand'

/** Turns the palette into a chooser of one run. */
export interface RunChoice {
  prompt: string
  onChoose(run: string): void
}

export const usePalette = create<{ isOpen: boolean; choice?: RunChoice }>(() => ({ isOpen: false }))

export const openPalette = (choice?: RunChoice): void => usePalette.setState({ isOpen: true, choice })

export const closePalette = (): void => usePalette.setState({ isOpen: false })
