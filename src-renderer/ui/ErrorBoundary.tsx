import { Component, type ReactNode } from 'react'
import { Pending } from './Notices.tsx'

/** One screen that cannot be drawn must not take the window, and the way to its live runs, with it. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {}

  static getDerivedStateFromError(error: Error) {
    return { error }
  }

  override render() {
    return this.state.error ? <Pending error={this.state.error} /> : this.props.children
  }
}
