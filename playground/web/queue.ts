import { messageOf } from "./dom";

/** Runs jobs one after another, and says in `status` what is going on or what went wrong. */
export class Queue {
  private last = Promise.resolve();
  private count = 0;
  private isUpdateWaiting = false;

  constructor(private status: HTMLElement) {}

  run(doing: string, job: () => Promise<void>) {
    this.count += 1;
    this.status.ariaBusy = "true";
    this.last = this.last.then(async () => {
      this.say(doing, "working");
      try {
        await job();
        this.say("", "");
      } catch (error) {
        this.say(messageOf(error), "error");
      }
      this.count -= 1;
      this.status.ariaBusy = String(this.count > 0);
    });
  }

  /** For a job that reads the latest state when it starts, so that one in the queue is enough. */
  update(doing: string, job: () => Promise<void>) {
    if (this.isUpdateWaiting) return;
    this.isUpdateWaiting = true;
    this.run(doing, () => {
      this.isUpdateWaiting = false;
      return job();
    });
  }

  private say(text: string, kind: string) {
    this.status.textContent = text;
    this.status.className = kind;
  }
}
