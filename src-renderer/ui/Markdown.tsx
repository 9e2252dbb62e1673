import { memo } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { highlight } from './Code.tsx'

const PLUGINS = [remarkGfm]

const COMPONENTS: Components = {
  pre: ({ children }) => <pre className="code">{children}</pre>,
  code: ({ className, children }) => (
    <code>{highlight(String(children ?? ''), className?.replace('language-', ''))}</code>
  ),
  // Where a link leads is always on show, since an agent chose both it and its words.
  a: ({ href, children }) => (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  // Fetching an image would tell its host what the agent put in the URL.
  img: ({ alt, src }) => <span className="muted">[image: {alt || String(src)}]</span>,
}

/** HTML in the text is shown as text. */
export const Markdown = memo(({ text }: { text: string }) => (
  <div className="markdown">
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  </div>
))
