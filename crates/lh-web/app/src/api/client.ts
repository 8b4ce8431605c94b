import { exported, exportedAnswer } from "./exported";
import type { Page, Problem } from "./generated";
import { authorization, decoded } from "./token";

const PAGE_SIZE = 500;

export class ApiError extends Error {
  constructor(
    /** The HTTP status, or why there is none. */
    readonly status: number | "unreachable" | "not_exported",
    readonly problem: Partial<Problem> = {},
  ) {
    super(problem.detail ?? `HTTP ${status}`);
  }

  /** Asking again would get the same answer. */
  get isFinal(): boolean {
    return typeof this.status === "number" ? this.status < 500 : this.status === "not_exported";
  }
}

export const hasStatus = (error: unknown, status: ApiError["status"]) =>
  error instanceof ApiError && error.status === status;

export const runPath = (run: string, rest: string) => `/api/runs/${encodeURIComponent(run)}/${rest}`;

export async function request(
  path: string,
  init: RequestInit = {},
  headers: Record<string, string> = {},
): Promise<Response> {
  const response = await fetch(path, {
    ...init,
    cache: "no-store",
    headers: { ...authorization(), ...headers },
  }).catch(() => {
    throw new ApiError("unreachable");
  });
  if (response.ok) return response;
  const problem = (await response.json().catch(() => null)) as Partial<Problem> | null;
  throw new ApiError(response.status, problem ?? {});
}

export async function get<T>(path: string): Promise<T> {
  if (!exported) return (await (await request(path)).json()) as T;
  const answer = exportedAnswer(decoded(path.replace(/\?.*/, "")));
  if (answer === undefined) throw new ApiError("not_exported");
  return answer as T;
}

/** Every item of a paged list, or the first `count`. */
export async function getAll<T>(path: string, count = Infinity): Promise<T[]> {
  const items: T[] = [];
  for (;;) {
    const page = await get<Page<T>>(`${path}?offset=${items.length}&limit=${PAGE_SIZE}`);
    items.push(...page.items);
    if (page.items.length === 0 || items.length >= Math.min(page.total, count)) return items.slice(0, count);
  }
}

/** An address for an `<img>`, which could not send the token by itself. */
export async function getImage(path: string): Promise<string> {
  return exported ? get<string>(path) : URL.createObjectURL(await (await request(path)).blob());
}

export async function post<T>(path: string, body: object, key = newIdempotencyKey()): Promise<T> {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  return (await (await request(path, { method: "POST", body: JSON.stringify(body) }, headers)).json()) as T;
}

/** `crypto.randomUUID` is missing where the page comes over plain HTTP from another host. */
export function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) =>
    word.toString(16).padStart(8, "0"),
  ).join("");
}
