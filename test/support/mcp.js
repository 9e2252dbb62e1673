import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { closeWithModels } from './scripted.js'

/** The SDK's own client. `call` gives a tool's JSON, and rejects with its refusal. */
export async function connectMcp(transport) {
  const client = new Client({ name: 'test', version: '1' })
  closeWithModels(() => client.close())
  await client.connect(transport)
  const call = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input })
    if (isError) throw new Error(content[0].text)
    return JSON.parse(content[0].text)
  }
  return { client, call }
}

export const connectMcpOverHttp = ({ url, token, headers = { authorization: `Bearer ${token}` } }) =>
  connectMcp(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }))
