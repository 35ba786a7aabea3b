// Unpacks what ../data.c wrote, which describes the layout.
//
// Stacks are numbered depth first, so stack `s` and all that it calls are those from `s` up to
// `end[s]`. Stack 0 is the root, and function 0 stands for it.

import { isTime } from "./words.js";

async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

function columnReader(buffer) {
  let offset = 0;
  return (Type) => {
    const size = new Float64Array(buffer, offset, 1)[0];
    const column = new Type(buffer, offset + 8, size / Type.BYTES_PER_ELEMENT);
    offset += 8 + Math.ceil(size / 8) * 8;
    return column;
  };
}

function readStacks(next, functionAt) {
  const parent = next(Int32Array);
  const location = next(Int32Array);
  const count = parent.length;
  const end = new Int32Array(count);
  const fn = new Int32Array(count);
  for (let s = count - 1; s >= 0; s--) {
    parent[s] = s - parent[s];
    fn[s] = functionAt[location[s]];
    end[s] ||= s + 1;
    end[parent[s]] ||= end[s];
  }
  return { count, parent, location, fn, end };
}

function readSamples(next, types) {
  return {
    stack: next(Int32Array),
    labels: next(Int32Array),
    start: next(Float64Array),
    values: types.map(() => next(Float64Array)),
  };
}

export async function readProfile(base64) {
  const next = columnReader(await inflate(base64));
  const facts = JSON.parse(new TextDecoder().decode(next(Uint8Array)));
  const locations = { fn: next(Int32Array), line: next(Int32Array) };
  const labelSets = [new Map()];
  for (const [others, key, value] of facts.labels) {
    labelSets.push(new Map(labelSets[others]).set(key, value));
  }
  return {
    ...facts,
    functions: facts.functions.map(([name, file, line, kind, source]) => ({
      name,
      file: facts.files[file],
      fileNumber: file,
      line,
      kind,
      source,
    })),
    labelSets,
    locations,
    stacks: readStacks(next, locations.fn),
    samples: readSamples(next, facts.types),
    base: facts.baseScale === undefined ? null : readSamples(next, facts.types),
  };
}

export const findType = (profile, name) => profile.types.findIndex((type) => type.name === name);

// The values of one of pyprof's clocks, if the profile has it.
export function clockValues(profile, name, samples = profile.samples) {
  const type = findType(profile, name);
  return isTime(profile.types[type]) ? samples.values[type] : undefined;
}
