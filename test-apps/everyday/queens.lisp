;;; SBCL: the compiler, and a collector with its own heap and its own handler for faults.
(defun boards (size rows)
  (if (zerop rows)
      (list nil)
      (loop for board in (boards size (1- rows))
            nconc (loop for column below size
                        when (loop for other in board
                                   for distance from 1
                                   never (member (abs (- other column)) (list 0 distance)))
                          collect (cons column board)))))

(print (mapcar #'sb-thread:join-thread
               (loop for size in '(11 12)
                     collect (sb-thread:make-thread (lambda (n) (length (boards n n))) :arguments (list size)))))
