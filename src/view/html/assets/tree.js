// The call tree, by function. A node's children are worked out when it is first wide enough to
// show them, so a zoom costs what it shows and not what the profile holds.
import { newTally } from "./totals.js";

export class CallTree {
  // A node's `stacks` are the frames that it stands for. In an inverted tree, `leaves` has for each
  // of those the stack whose self value came along that way.
  constructor(totals, inverted) {
    this.totals = totals;
    this.inverted = inverted;
    this.root = { ...totals.all, fn: 0, depth: 0, parent: null, stacks: [0], children: null };
  }

  childrenOf(node) {
    if (node.children) return node.children;
    const children = new Map();
    const { fn } = this.totals.profile.stacks;
    const { widths } = this.totals;
    const visit = (stack, first, end) => {
      if (widths[end] === widths[first]) return;
      let child = children.get(fn[stack]);
      if (!child) {
        child = newNode(fn[stack], node);
        children.set(fn[stack], child);
      }
      this.totals.add(child, first, end);
      child.stacks.push(stack);
      if (this.inverted) child.leaves.push(first);
    };
    if (this.inverted) this.visitCallers(node, visit);
    else this.visitCallees(node, visit);
    node.children = [...children.values()].sort((a, b) => b.width - a.width || a.fn - b.fn);
    return node.children;
  }

  visitCallees(node, visit) {
    const { end } = this.totals.profile.stacks;
    for (const s of node.stacks) {
      for (let callee = s + 1; callee < end[s]; callee = end[callee]) {
        visit(callee, callee, end[callee]);
      }
    }
  }

  visitCallers(node, visit) {
    const { count, parent } = this.totals.profile.stacks;
    if (node === this.root) {
      for (let s = 1; s < count; s++) visit(s, s, s + 1);
      return;
    }
    node.stacks.forEach((s, i) => {
      if (parent[s]) visit(parent[s], node.leaves[i], node.leaves[i] + 1);
    });
  }

  selfOf(node) {
    return node.stacks.reduce((tally, s) => this.totals.add(tally, s, s + 1), newTally());
  }

  // The node at the end of a path of functions, or as far along it as the tree goes.
  find(path) {
    let node = this.root;
    for (const fn of path) {
      const child = this.childrenOf(node).find((other) => other.fn === fn);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

function newNode(fn, parent) {
  const depth = parent.depth + 1;
  return { value: 0, base: 0, width: 0, fn, depth, parent, stacks: [], leaves: [], children: null };
}

export function pathTo(node) {
  const path = [];
  for (let step = node; step.parent; step = step.parent) path.push(step.fn);
  return path.reverse();
}
