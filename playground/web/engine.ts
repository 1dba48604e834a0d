// The page's side of the worker. The library and each target's tables load when they are first needed.

import { loadPayload } from "./payload";
import type { FromWorker, Operations, TargetInfo, ToWorker } from "./protocol";

/** worker.ts, compiled. A page that is opened from a file may start a worker only from text that it holds. */
declare const WORKER_SOURCE: string;

export class Engine {
  private worker?: Promise<Worker>;
  /** The worker answers in the order in which it is asked. */
  private waiting: ((reply: FromWorker) => void)[] = [];
  private tables = new Map<string, Promise<unknown>>();

  async ask<Op extends keyof Operations>(op: Op, request: Operations[Op][0], bytes?: ArrayBuffer) {
    return (await this.exchange({ op, ...request }, bytes)).value as Operations[Op][1];
  }

  async download(whole: boolean): Promise<ArrayBuffer> {
    return (await this.exchange({ op: "download", whole })).bytes ?? new ArrayBuffer(0);
  }

  async load({ name, names, file }: TargetInfo): Promise<void> {
    const send = async () => {
      const [tables] = await Promise.all([loadPayload(`tables/${file}`), this.started()]);
      await this.ask("tables", { names }, tables);
    };
    const loading = this.tables.get(name) ?? send();
    this.tables.set(name, loading);
    await loading.catch((error) => {
      this.tables.delete(name);
      throw error;
    });
  }

  private async exchange(request: object, bytes = new ArrayBuffer(0)): Promise<FromWorker> {
    return this.post(await this.started(), { request, bytes });
  }

  private started(): Promise<Worker> {
    this.worker ??= this.start().catch((error) => {
      this.worker = undefined;
      throw error;
    });
    return this.worker;
  }

  private async start(): Promise<Worker> {
    const bytes = await loadPayload("engine");
    const worker = new Worker(URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" })));
    const stop = (reply: FromWorker) => {
      worker.terminate();
      this.worker = undefined;
      this.tables.clear();
      for (const settle of this.waiting.splice(0)) settle(reply);
    };
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) =>
      data.stopped ? stop(data) : this.waiting.shift()?.(data);
    worker.onerror = () => stop({ error: "this browser does not let the page start its worker" });
    await this.post(worker, { bytes });
    return worker;
  }

  private async post(worker: Worker, message: ToWorker): Promise<FromWorker> {
    worker.postMessage(message, [message.bytes]);
    const reply = await new Promise<FromWorker>((settle) => this.waiting.push(settle));
    if (reply.error !== undefined) throw new Error(reply.error);
    return reply;
  }
}
