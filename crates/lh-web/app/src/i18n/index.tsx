import { createContext, use, useLayoutEffect, useMemo, useState, type ReactNode } from "react";

import type { Text } from "../api/generated";
import { storage } from "../lib/storage";
import { en, type Words } from "./en";
import { formats, type Formats } from "./formats";
import { zh } from "./zh";

type Language = "en" | "zh";

export interface Locale {
  t: Words;
  f: Formats;
  /** The server's words, in the chosen language. */
  say: (text: Text) => string;
  switchLanguage: () => void;
}

const languages = { en: { words: en, tag: "en" }, zh: { words: zh, tag: "zh-CN" } };
const LocaleContext = createContext<Locale | null>(null);

function preferred(): Language {
  return (storage.get("language") ?? navigator.language).startsWith("zh") ? "zh" : "en";
}

export function LocaleProvider({ children }: { children: ReactNode }) {
  const [language, setLanguage] = useState(preferred);
  const locale = useMemo(() => {
    const { words, tag } = languages[language];
    const switchLanguage = () => {
      const next = language === "en" ? "zh" : "en";
      storage.set("language", next);
      setLanguage(next);
    };
    return { t: words, f: formats(tag, words.units), say: (text: Text) => text[language], switchLanguage };
  }, [language]);
  useLayoutEffect(() => {
    document.documentElement.lang = languages[language].tag;
  }, [language]);
  return <LocaleContext value={locale}>{children}</LocaleContext>;
}

/** The words (`t`) and the number and time formats (`f`) of the chosen language. */
export function useLocale(): Locale {
  const locale = use(LocaleContext);
  if (!locale) throw new Error("useLocale needs a LocaleProvider above it");
  return locale;
}
