// The project does not install Node's typings, so its modules are untyped here.
declare module "node:*";
declare const Buffer: any;
declare const process: any;
interface ImportMeta {
  dirname: string;
}
