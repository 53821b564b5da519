import { type ReactNode, useState } from "react";

export interface Question<Choice extends string = string> {
  title: string;
  body: ReactNode;
  /** The label of each choice's button. The last is the suggested one. */
  choices: Record<Choice, string>;
}

/** Resolves to undefined if the user cancels. */
export type Ask = <Choice extends string>(question: Question<Choice>) => Promise<Choice | undefined>;

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

/** A way to ask a question, and the element that shows it. */
export function useDialog(): [Ask, ReactNode] {
  const [asked, setAsked] = useState<Question & { answer: (choice: string) => void }>();

  const ask: Ask = <Choice extends string>(question: Question<Choice>) =>
    new Promise<Choice | undefined>((resolve) => {
      function answer(choice: string) {
        setAsked(undefined);
        resolve((choice as Choice) || undefined);
      }
      setAsked({ ...question, answer });
    });

  const dialog = asked && (
    <dialog
      key={asked.title}
      ref={showModal}
      aria-labelledby="question"
      onClose={(event) => asked.answer(event.currentTarget.returnValue)}
    >
      {/* The second of a double click may land on the next question, and must not answer it. */}
      <form method="dialog" className="stack" onClickCapture={(event) => event.detail > 1 && event.preventDefault()}>
        <h2 id="question">{asked.title}</h2>
        {asked.body}
        <div className="row">
          {/* First, so that it has the focus: a second Enter must not say yes. */}
          <button type="submit" className="quiet" value="">
            Cancel
          </button>
          {Object.entries(asked.choices).map(([value, label], index, all) => (
            <button key={value} type="submit" value={value} className={index === all.length - 1 ? "primary" : ""}>
              {label}
            </button>
          ))}
        </div>
      </form>
    </dialog>
  );
  return [ask, dialog];
}
