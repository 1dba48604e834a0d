/** The bytes in a script that src/reference/site/playground.rs wrote. */
export async function loadPayload(name: string): Promise<ArrayBuffer> {
  const script: HTMLScriptElement & { payload?: string } = document.createElement("script");
  await new Promise((resolve, reject) => {
    script.src = `${name}.js`;
    script.onload = resolve;
    script.onerror = () => reject(new Error(`cannot load ${script.src}`));
    document.head.append(script);
  }).finally(() => script.remove());
  const packed = await fetch(`data:;base64,${script.payload}`);
  return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}
